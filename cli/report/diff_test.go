package report

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestMarkdownFitsInAComment(t *testing.T) {
	tools := make([]string, 5000)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name": "tool_%d"}`, i)
	}
	w := fixture.New(t)
	w.Put(`{"kind": "MCPServer", "metadata": {"name": "big"}, "lists": [` + strings.Join(tools, ",") + `]}`)
	v, _ := w.Put("spec: {}").(*toolhive.VirtualMCPServer)
	big := NewServed(Server{Namespace: "team", Name: "big"}, w.Report(v).Surface, true, false)

	var page Page
	Compare(&Tools{}, &Tools{Servers: []Served{big}}).Markdown(&page)
	if got := page.String(); len(got) > 65_536 || !strings.Contains(got, "5000 tools gained") ||
		!strings.HasSuffix(got, "more lines. Run vmcp-guard diff for all of them.\n```\n") {
		t.Errorf("%d bytes, ending %q", len(got), got[len(got)-200:])
	}
}
