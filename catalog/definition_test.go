package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

func TestDefinitionsAreKeptAsListed(t *testing.T) {
	c := parse(t, `[
		{"name":"full","description":"Reads\na file.","annotations":{"title":"Read"},"inputSchema":{"type": "object"},"outputSchema":{"$ref":"#"}},
		{"name":"bare","description":null,"inputSchema":null,"annotations":null},
		{"name":"odd","description":7,"inputSchema":"any"}]`)
	renamed := c.Under(catalog.ToolConfig{Rename: map[string]string{"full": "whole"}})
	var reader catalog.DefinitionReader
	for name, want := range map[string]catalog.Definition{
		"whole": {Title: "Read", Description: "Reads\na file.", InputSchema: `{"type": "object"}`, OutputSchema: `{"$ref":"#"}`},
		"bare":  {},
		"odd":   {Description: "7", InputSchema: `"any"`},
	} {
		if got := reader.Read(renamed.Find(name).Definition); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestALongListIsCompressedAndSharedWithItsRepeat(t *testing.T) {
	description := func(name string) string { return strings.Repeat("This is "+name+". ", 60) }
	var tools []string
	for i := range 300 {
		name := fmt.Sprint("tool_", i)
		tools = append(tools, fmt.Sprintf(`{"name":%q,"description":%q}`, name, description(name)))
	}
	first := parse(t, "["+strings.Join(tools, ",")+"]")
	slices.Reverse(tools)
	if again := parse(t, "["+strings.Join(tools, ",")+"]"); !slices.Equal(first.Tools, again.Tools) {
		t.Error("the same tools in another order are not equal")
	}
	var reader catalog.DefinitionReader
	size := 0
	for _, tool := range first.Tools {
		size += tool.Definition.Size()
		if got := reader.Read(tool.Definition).Description; got != description(tool.Name) {
			t.Fatalf("%s has the description %q", tool.Name, got)
		}
	}
	if size == 0 || size > 30_000 {
		t.Errorf("300 kB of descriptions take %d bytes", size)
	}
}
