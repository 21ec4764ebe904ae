package toolhive_test

import (
	"testing"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestAValueOfTheWrongTypeIsLocatedAndCorrected(t *testing.T) {
	for spec, want := range map[string]string{
		`{"replicas": "2"}`:                                   "spec.replicas 2",
		`{"replicas": "two"}`:                                 "spec.replicas ",
		`{"passthroughHeaders": "X-A"}`:                       `spec.passthroughHeaders ["X-A"]`,
		`{"passthroughHeaders": "X-A, X-B"}`:                  "spec.passthroughHeaders ",
		`{"passthroughHeaders": ["a", 7]}`:                    `spec.passthroughHeaders[1] "7"`,
		`{"passthroughHeaders": [1.1]}`:                       "spec.passthroughHeaders[0] ",
		`{"embeddingServerRef": "tei"}`:                       `spec.embeddingServerRef {"name":"tei"}`,
		`{"config": {"codeMode": {"toolCallTimeout": true}}}`: "spec.config.codeMode.toolCallTimeout ",
		`{"config": {"aggregation": {"tools": [{}, {"overrides": {"0": {"annotations": {"readOnlyHint": "True"}}}}]}}}`: "spec.config.aggregation.tools[1].overrides.0.annotations.readOnlyHint true",
	} {
		obj, err := toolhive.Decode([]byte(`{"apiVersion": "toolhive.stacklok.dev/v1beta1", "kind": "VirtualMCPServer", "spec": ` + spec + "}"))
		if err != nil || obj.Manifest().Malformed == nil {
			t.Fatalf("%s: got %v, and nothing malformed", spec, err)
		}
		bad := obj.Manifest().Malformed
		if got := bad.Path.String() + " " + string(bad.Suggested); got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestDurationCorrections(t *testing.T) {
	for written, want := range map[string]string{
		"30": "30s", "1.5": "1.5s", "3600": "3600s", "1d": "24h", "2 weeks": "336h", "5min": "5m", "1H": "1h",
		"30000": "", "1M": "", "soon": "", "": "", "999999w": "",
	} {
		if got := (toolhive.Duration{Scalar: toolhive.Scalar{Text: written}}).Correction(); got != want {
			t.Errorf("%q: got %q, want %q", written, got, want)
		}
	}
}
