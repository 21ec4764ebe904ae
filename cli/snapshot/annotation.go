package snapshot

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Annotation returns the YAML that declares the entry's tools on its backend, a tool a line.
// It can be pasted into a manifest, or given to kubectl patch. Each tool passes through escape.
func (e *Backend) Annotation(escape func(json []byte) []byte) (string, error) {
	var tools []jsontext.Value
	if err := json.Unmarshal(e.Tools, &tools); err != nil {
		return "", err
	}
	lines := make([]string, len(tools))
	for i, t := range tools {
		if err := t.Compact(); err != nil {
			return "", err
		}
		lines[i] = "\n  " + string(escape(t))
	}
	var patch struct {
		Metadata struct{ Annotations map[string]string }
	}
	patch.Metadata.Annotations = map[string]string{toolhive.DeclaredAnnotation: "[" + strings.Join(lines, ",") + "\n]\n"}
	var out strings.Builder
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	err := enc.Encode(patch)
	return out.String(), err
}
