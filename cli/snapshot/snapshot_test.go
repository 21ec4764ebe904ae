package snapshot

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(data)
}

// Each file was written by the release that had its format.
func TestOlderFilesAreWrittenBackWhole(t *testing.T) {
	entriesOf := func(data []byte) []map[string]any {
		var content struct{ Backends []map[string]any }
		expect.NoError(t, json.Unmarshal(data, &content))
		return content.Backends
	}
	for _, path := range []string{"../../test/cli/testdata/snapshot-v1.json", "../../test/cli/testdata/snapshot-v2.json", "testdata/version2.json"} {
		saved, err := Read(path)
		expect.NoError(t, err)
		written, err := saved.Encode()
		expect.NoError(t, err)
		want := entriesOf([]byte(readText(t, path)))
		for _, entry := range want {
			if entry["listedAs"] != nil {
				continue
			}
			key := map[string]any{}
			for _, name := range []string{"namespace", "name", "kind"} {
				key[name] = entry[name]
				delete(entry, name)
			}
			entry["listedAs"] = []any{key}
		}
		if got := entriesOf(written); len(got) != 2 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", path, got, want)
		}
	}
}

func TestAnEntryOfVersion2KeepsTheMeaningOfItsDigest(t *testing.T) {
	saved, err := Read("testdata/version2.json")
	expect.NoError(t, err)
	for _, test := range []struct {
		old, with string
		served    int
	}{
		{"", "", 2},
		{"hunter2", "hunter3", 2},
		{`value: "true"`, `value: "false"`, 2},
		{"  args:", "  podTemplateSpec: {spec: {containers: [{name: mcp, args: [--all]}]}}\n  args:", 2},
		{"value: basic", "value: all", 1},
		{"space=docs", "space=all", 1},
	} {
		served := 0
		for _, document := range strings.Split(strings.ReplaceAll(readText(t, "testdata/backends.yaml"), test.old, test.with), "---\n")[1:] {
			b := backendIn(t, document)
			if entry, _ := saved.Find(b, IdentityOfWorkload(b.Workload)); entry != nil {
				served++
			}
		}
		if served != test.served {
			t.Errorf("with %q, it serves %d backends, want %d", test.with, served, test.served)
		}
	}
}

func TestAnOldDigestOfAnotherBackendHidesNoChange(t *testing.T) {
	saved, err := Read("testdata/version2.json")
	expect.NoError(t, err)
	twin := strings.Replace(strings.Split(readText(t, "testdata/backends.yaml"), "---\n")[1], "name: notes", "name: twin", 1)
	b := backendIn(t, twin)
	entry, err := NewBackend(b, IdentityOfWorkload(b.Workload), catalog.Catalog{})
	expect.NoError(t, err)
	saved.Add(entry)
	b = backendIn(t, strings.Replace(twin, `"true"`, `"false"`, 1))
	if found, _ := saved.Find(b, IdentityOfWorkload(b.Workload)); found != nil {
		t.Errorf("the entry of %v serves it", found.ListedAs)
	}
}
