package tooldiff

import (
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func TestBytesAreThoseOfCompactJSON(t *testing.T) {
	const compact = `{"name":"files_read","description":"é <b>\n","inputSchema":{"title":"é/"},"outputSchema":{},"annotations":{"readOnlyHint":true}}`
	listed, err := catalog.Parse(catalog.Live, []byte(`[{
		"name": "read", "description": "\u00e9 \u003cb>\n", "_meta": {"not": "passed on"},
		"inputSchema": { "title": "\u00e9\/" }, "outputSchema": { }, "annotations": {"readOnlyHint": true, "title": "Read"}
	}]`))
	expect.NoError(t, err)
	own := &listed.Tools[0]
	tool := NewTool(surface.Served{Name: "files_read", Hints: own.Hints, Tool: &surface.Tool{Listed: own}})
	if got := tool.Bytes(); got != len(compact) {
		t.Errorf("got %d bytes, want %d", got, len(compact))
	}
}
