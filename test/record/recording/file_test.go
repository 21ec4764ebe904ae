package recording_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

const manifests = `---
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPGroup, metadata: {name: shared}}
---
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: VirtualMCPServer, metadata: {name: one, namespace: a}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: a}}
---
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: VirtualMCPServer, metadata: {name: two}}
`

func read(t *testing.T, path string) []*recording.Case {
	t.Helper()
	cases, err := recording.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func readManifests(t *testing.T) []*recording.Case {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cases.yaml")
	if err := os.WriteFile(path, []byte(manifests), 0o600); err != nil {
		t.Fatal(err)
	}
	return read(t, path)
}

func TestEachServerGetsItsNamespaceAndTheSharedObjects(t *testing.T) {
	got := map[string][]string{}
	for _, c := range readManifests(t) {
		for _, object := range c.Objects {
			got[c.Name] = append(got[c.Name], object.GetName())
		}
	}
	want := map[string][]string{"a/one": {"shared", "key", "one"}, "default/two": {"shared", "two"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARecordingIsSavedWithoutToolHivesLog(t *testing.T) {
	c := readManifests(t)[0]
	c.Release = "v0.44.0"
	c.Runtime = &recording.Runtime{Outcome: recording.WontStart, Log: []string{"a sentence of ToolHive's"}}
	path := filepath.Join(t.TempDir(), "cases.jsonl")
	if err := recording.Append(path, c); err != nil {
		t.Fatal(err)
	}

	text, err := os.ReadFile(path)
	if err != nil || !json.Valid(text) || strings.Contains(string(text), "sentence") {
		t.Errorf("saved %s, %v", text, err)
	}
	c.Runtime.Log = nil
	if got := read(t, path)[0]; !reflect.DeepEqual(got, c) {
		t.Errorf("read back %+v, want %+v", got, c)
	}
}
