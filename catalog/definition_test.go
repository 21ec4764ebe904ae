package catalog_test

import (
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

func TestDefinitionsAreKeptAsListed(t *testing.T) {
	c := parse(t, `[
		{"name":"full","description":"Reads\na file.","annotations":{"title":"Read"},"inputSchema":{"type": "object"},"outputSchema":{"$ref":"#"}},
		{"name":"bare","description":null,"inputSchema":null,"annotations":null},
		{"name":"odd","description":7,"inputSchema":"any"}]`)
	renamed := c.Under(catalog.ToolConfig{Rename: map[string]string{"full": "whole"}})
	for name, want := range map[string]catalog.Definition{
		"whole": {Title: "Read", Description: "Reads\na file.", InputSchema: `{"type": "object"}`, OutputSchema: `{"$ref":"#"}`},
		"bare":  {},
		"odd":   {Description: "7", InputSchema: `"any"`},
	} {
		if got := renamed.Find(name).Definition; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestTheOrderOfAListMakesNoDifference(t *testing.T) {
	const (
		short = `{"name":"a","description":"Reads.","inputSchema":{"type":"object"}}`
		long  = `{"name":"a","description":"Reads a file.","inputSchema":{"type":"object","title":"Path"}}`
		other = `{"name":"b"}`
	)
	first, second := parse(t, "["+short+","+long+","+other+"]"), parse(t, "["+other+","+long+","+short+"]")
	if !slices.Equal(first.Tools, second.Tools) {
		t.Errorf("got %+v and %+v", first.Tools, second.Tools)
	}
	if a := first.Find("a"); a.Ambiguous || a.Input == "" {
		t.Errorf("schemas that differ only in a title are taken to disagree: %+v", a)
	}
}
