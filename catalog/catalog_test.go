package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

func parse(t *testing.T, array string) catalog.Catalog {
	t.Helper()
	c, err := catalog.Parse(catalog.Live, []byte(array))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestUnderPredictsAChangedToolConfig(t *testing.T) {
	// The server has fetch and list, and perhaps more that the filter hides.
	listed := parse(t, `[{"name":"download"},{"name":"list"}]`)
	listed.Through = catalog.ToolConfig{Allow: []string{"download", "list", "gone"}, Rename: map[string]string{"fetch": "download"}}
	for _, c := range []struct {
		next          catalog.ToolConfig
		names, unseen []string
	}{
		{listed.Through, []string{"download", "list"}, nil},
		{catalog.ToolConfig{Allow: []string{"fetch", "gone"}}, []string{"fetch"}, nil},
		{catalog.ToolConfig{Allow: []string{"list", "crawl"}}, []string{"list"}, []string{"crawl"}},
		{catalog.ToolConfig{Allow: []string{"spider"}, Rename: map[string]string{"crawl": "spider"}}, nil, []string{"spider"}},
		{catalog.ToolConfig{}, []string{"fetch", "list"}, []string{"crawl", "spider"}},
	} {
		got := listed.Under(c.next)
		unseen := slices.DeleteFunc([]string{"crawl", "fetch", "gone", "spider"}, func(name string) bool { return !got.MayList(name) })
		if names := slices.Collect(got.Names); !slices.Equal(names, c.names) || !slices.Equal(unseen, c.unseen) || got.Whole() != (c.unseen == nil) {
			t.Errorf("%+v: lists %v and may list %v", c.next, names, unseen)
		}
	}
}

func TestASchemaPastTheDepthLimitIsNotedAndNotChecked(t *testing.T) {
	const levels = catalog.MaxSchemaDepth + 5
	c := parse(t, `[{"name":"deep","inputSchema":`+strings.Repeat(`{"type":"array","items":`, levels)+`{}`+strings.Repeat(`}`, levels)+`}]`)
	depth := 0
	for node := c.Tools[0].Input.Node(); node.Type != ""; node = node.Items {
		depth++
	}
	if depth != catalog.MaxSchemaDepth+1 || len(c.Notes) != 1 || !strings.Contains(c.Notes[0], `"deep" past the limit of 32 levels`) {
		t.Errorf("read %d levels, and noted %q", depth, c.Notes)
	}
}

func FuzzToolList(f *testing.F) {
	f.Add(`[{"name":"a","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["x"],"properties":{"x":{"enum":[1,"a"],"minimum":0}}}}]`)
	f.Add(`[null,{"name":"a","inputSchema":"any"},{"name":"a","outputSchema":{"$ref":"#","items":[{}]}}]`)
	f.Fuzz(func(t *testing.T, array string) {
		c, err := catalog.Parse(catalog.Live, []byte(array))
		if err != nil {
			if len(c.Tools) > 0 {
				t.Error("part of a list was kept")
			}
			return
		}
		for i, tool := range c.Tools {
			if c.Find(tool.Name) != &c.Tools[i] || i > 0 && c.Tools[i-1].Name >= tool.Name {
				t.Errorf("%q is out of order, or repeated", tool.Name)
			}
			var listed struct {
				Input jsontext.Value `json:"inputSchema"`
			}
			if json.Unmarshal([]byte(tool.Raw), &listed) != nil || tool.Ambiguous || tool.Input == "" {
				continue
			}
			if got, want := describeWhole(tool.Input.Node()), describeWhole(catalog.ReadSchema(listed.Input)); got != want {
				t.Errorf("%s is read as %s, not %s", listed.Input, got, want)
			}
		}
	})
}

// describeWhole asks for every property, so that all of a node is read.
func describeWhole(n *catalog.Node) string {
	if n == nil {
		return "nil"
	}
	var described strings.Builder
	fmt.Fprintf(&described, "%s %q %s open=%t default=%t listsKeys=%t items=(%s)", n.Type, n.Required, n.Limits, n.Open, n.Default, n.Properties != nil, describeWhole(n.Items))
	for key := range n.Keys {
		fmt.Fprintf(&described, " %q=(%s)", key, describeWhole(n.Property(key)))
	}
	return described.String()
}
