package webhook

import (
	"testing"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestAReducedFieldHoldsOnlyWhatTheCallerSent(t *testing.T) {
	object := map[string]any{"spec": map[string]any{"steps": []any{map[string]any{"tool": "t", "arguments": map[string]any{"mine": 1}}}}}
	step := toolhive.SpecPath.Child("steps").At(0)
	for want, path := range map[string]*toolhive.Path{
		"spec.steps[0].arguments.mine": step.Child("arguments").Child("mine"),
		"spec.steps[0].arguments":      step.Child("arguments").Child("required_by_the_backend").Child("mine"),
		"spec.steps[0].tool":           step.Child("tool").Child("below_a_string"),
		"spec.steps":                   toolhive.SpecPath.Child("steps").At(7),
		"":                             toolhive.NamePath,
	} {
		if got := sentPart(path, object).String(); got != want {
			t.Errorf("of %s, got %q, want %q", path, got, want)
		}
	}
}
