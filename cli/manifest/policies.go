package manifest

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// mentionsPolicies tells the few ConfigMaps that may hold Cedar policies from all the others.
func mentionsPolicies(text []byte) bool {
	return containsAny(text, toolhive.CedarV1, toolhive.DefaultAuthzKey)
}

func holdsPolicies(data map[string]string) bool {
	for key, value := range data {
		if mentionsPolicies([]byte(key+" "+value)) && !strings.HasPrefix(value, sopsPrefix) {
			return true
		}
	}
	return false
}

// policyConfigMap returns the object of a document that is such a ConfigMap, or nil.
func policyConfigMap(d *Document, h head) toolhive.Object {
	if h.text("apiVersion") != "v1" || h.text("kind") != string(toolhive.KindConfigMap) || h.name() == "" {
		return nil
	}
	var data map[string]string
	if json.Unmarshal(h["data"], &data, jsonutil.Lenient) != nil || !holdsPolicies(data) {
		return nil
	}
	d.hasPlaceholders = Placeholders(string(d.json)) != nil
	return toolhive.NewConfigMap(headOf(h["metadata"]).text("namespace"), h.name(), data)
}

// policyGenerators returns those of a kustomization's generators that make such a ConfigMap.
func (r *reader) policyGenerators(dir *node, k *types.Kustomization) []types.ConfigMapArgs {
	isPolicyFile := func(source string) bool {
		path := source[strings.Index(source, "=")+1:]
		text, _ := r.textOf(r.child(dir, path))
		return mentionsPolicies([]byte(source)) || mentionsPolicies(text)
	}
	return without(k.ConfigMapGenerator, func(generator types.ConfigMapArgs) bool {
		return !mentionsPolicies([]byte(strings.Join(generator.LiteralSources, " "))) && !slices.ContainsFunc(generator.FileSources, isPolicyFile)
	})
}
