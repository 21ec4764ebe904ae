package report

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// sideWith returns many vMCPs of one backend, each of whose tools has a description and an argument of its own.
func sideWith(t *testing.T, servers, tools int, version string) *Side {
	t.Helper()
	listed := make([]string, tools)
	for i := range listed {
		listed[i] = fmt.Sprintf(`{"name": "tool_%d", "description": "%s%[1]d", "inputSchema": {"properties": {"%[2]s%[1]d": {}}}}`, i, version)
	}
	w := fixture.New(t)
	w.Put(`{"kind": "MCPServer", "metadata": {"name": "big"}, "lists": [` + strings.Join(listed, ",") + `]}`)
	v, _ := w.Put("spec: {}").(*toolhive.VirtualMCPServer)
	report := w.Report(v)
	side := &Side{}
	for i := range servers {
		side.Servers = append(side.Servers, Version{Server: Server{Namespace: "team", Name: fmt.Sprint("a|`b`", i)}, Report: report})
	}
	return side
}

func TestMarkdownFitsInACommentAndKeepsRoomForEachGrade(t *testing.T) {
	diff := Compare(sideWith(t, 30, 1000, "old"), sideWith(t, 30, 1000, "new"), nil)
	for _, all := range []bool{false, true} {
		var page Page
		diff.Markdown(&page, all)
		got := page.String()
		if len(got) > 65_536 || strings.Count(got, "\n```")%2 != 0 {
			t.Errorf("%d bytes, with %d fences", len(got), strings.Count(got, "\n```"))
		}
		for _, want := range []string{
			"**30 vMCPs change: 1000 breaking, 1000 reworded, 1000 compatible.**", "| `\"team/a\\x7c\\x60b\\x600\"` | 0 | **1000** |", "| and 15 more |",
			`argument "old0" is gone`, `the description adds "new0"`, `argument "new0" is new`, "more lines, which the text output has.\n```\n",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("with all %t, it lacks %q", all, want)
			}
		}
	}
}
