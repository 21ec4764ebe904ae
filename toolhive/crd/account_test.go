package crd_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// newerCRD has fields that the table lacks, some with defaults.
const newerCRD = `
spec:
  group: toolhive.stacklok.dev
  names: {kind: VirtualMCPServer}
  versions:
  - name: v1beta1
    served: true
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              replicas: {}
              mirror: {}
              mode: {default: fast}
              drain: {default: {}, properties: {seconds: {default: 30}}}
              config: {properties: {operational: {properties: {timeouts: {properties: {backendInit: {default: 9s}}}}}}}
`

func describe(account *crd.Account) string {
	var words []string
	add := func(label string, keys []crd.UnknownKey) {
		for _, key := range keys {
			words = append(words, fmt.Sprintf("%s:%s", label, key.Place.Path))
		}
	}
	add("unknown", account.Unknown)
	add("unlisted", account.Unlisted)
	add("later", account.Later)
	for _, part := range account.NotChecked() {
		words = append(words, part.ID)
	}
	return strings.Join(words, " ")
}

func TestAccount(t *testing.T) {
	data, err := yaml.YAMLToJSON([]byte(newerCRD))
	expect.NoError(t, err)
	newer, err := crd.Decode(data)
	expect.NoError(t, err)
	const vmcp = toolhive.KindVMCP
	for name, c := range map[string]struct {
		kind          toolhive.Kind
		spec, applied string
		installed     *crd.Fields
		want          string
	}{
		"all checked":           {kind: vmcp, spec: `{"replicas": 1, "config": {"metadata": {"any": "thing"}}}`},
		"no spec":               {kind: vmcp, spec: `null`},
		"parts in one order":    {kind: vmcp, spec: `{"podTemplateSpec": {"x": 1}, "sessionStorage": {"address": "r:1", "passwordRef": {"name": "a", "key": "b"}}}`, want: "secrets redis pod-template"},
		"empty values":          {kind: vmcp, spec: `{"serviceAccount" : "", "imagePullSecrets": [], "podTemplateSpec": null, "sessionStorage": {"provider": "memory", "db": 0}}`},
		"an inner step":         {kind: toolhive.KindDefinition, spec: `{"steps": [{"step": {"schema": {"type": "object"}, "x": 1}}]}`, want: "unknown:spec.steps[0].step.x forms"},
		"a later field":         {kind: vmcp, spec: `{"config": {"operational": {"listChanged": {"enabled": true}}}}`, want: "later:spec.config.operational.listChanged refresh"},
		"accepted by the CRD":   {kind: vmcp, spec: `{"mirror": 1, "mode": "slow", "drain": {"seconds": 5}, "x": 1}`, installed: newer.Fields, want: "unknown:spec.x unlisted:spec.mirror unlisted:spec.mode unlisted:spec.drain"},
		"filled in by the CRD":  {kind: vmcp, spec: `{"mode": "fast", "drain": {"seconds": 30}, "config": {"operational": {"timeouts": {"backendInit": "9s"}}}}`, installed: newer.Fields},
		"pruned":                {kind: vmcp, spec: `{"x": 1}`, applied: `{"x": 1, "y": 1, "podTemplateSpec": {}}`, want: "unknown:spec.x unknown:spec.y"},
		"a backend":             {kind: toolhive.KindMCPServer, spec: `{"resources": {"any": 1}, "x": 1, "maxRequestBodySize": 9}`, want: "unlisted:spec.x backend-settings"},
		"deep in a referred-to": {kind: toolhive.KindOIDCConfig, spec: `{"inline": {"x": 1}}`, want: "unlisted:spec.inline.x identity-provider"},
	} {
		t.Run(name, func(t *testing.T) {
			obj, err := toolhive.Decode(fmt.Appendf(nil, `{"apiVersion": "%s/v1beta1", "kind": %q, "spec": %s}`, toolhive.Group, c.kind, c.spec))
			expect.NoError(t, err)
			obj.Manifest().Applied = []byte(c.applied)
			var account crd.Account
			account.Add(obj, c.installed)
			if got := describe(&account); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
