package manifest

import (
	"errors"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// FuzzRead holds that any input is either read or refused with its place, and that no position is outside it.
func FuzzRead(f *testing.F) {
	const server = "apiVersion: toolhive.stacklok.dev/v1beta1\nkind: VirtualMCPServer\nmetadata: {name: a}\n"
	for _, seed := range []string{
		server + "spec:\n  config:\n    compositeTools:\n    - &a {name: x, steps: [{id: a, maxParallel: '${N}'}]}\n    - <<: *a\n",
		"\ufeff--- # one\r\n" + server + "...\n---\n" + server,
		server + "spec: &a {<<: *a}\n",
		server + "spec: {config: {compositeTools: [{parameters: {1: .inf}}]}}\n",
		`{"kind":"List","items":[{"apiVersion":"toolhive.stacklok.dev/v1alpha1","kind":"MCPServer","metadata":{"name":"a"},"spec":{"args":"${A}"}}]} {}`,
		"backends: [{name: a, url: '${URL}'}]\naggregation: {excludeAllTools: '${X:=true}'}\n",
	} {
		f.Add(seed)
	}
	path := toolhive.ConfigPath.Child("compositeTools").At(1).Child("steps").At(0).Child("id")
	f.Fuzz(func(t *testing.T, input string) {
		inside := func(at Position) {
			if at.File != StdinName || at.Line < 1 || at.Line > len(input)+1 {
				t.Errorf("%s is not in the input", at)
			}
		}
		set, err := Read([]string{Stdin}, Options{Namespace: "default", Stdin: strings.NewReader(input)})
		if placed, ok := errors.AsType[*yamlfile.Error](err); ok {
			inside(placed.Position)
			return
		} else if err != nil {
			t.Fatalf("an error with no place: %v", err)
		}
		documents := set.Standalone
		for _, namespace := range set.Namespaces {
			documents = append(documents, namespace.Shared...)
		}
		for _, d := range documents {
			if d.Object.GetName() == "" || d.Object.GetNamespace() == "" {
				t.Errorf("an object with no name or namespace: %s", d.json)
			}
			for _, p := range append(d.Blanks, nil, path) {
				inside(d.Locate(p))
			}
		}
	})
}
