package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// A slip is one edit that spoils a sound configuration.
type slip struct {
	old, new string
	want     verdict
}

// soundUntil expects no warning at all on the spec.config in a file of
// testdata/workflows, and then each slip's verdict.
func (s *space) soundUntil(file string, slips ...slip) {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "workflows", file))
	expect.NoError(s.t, err)
	config := string(text)
	s.try(vmcp(config), silent)
	for _, slip := range slips {
		if !strings.Contains(config, slip.old) {
			s.t.Fatalf("%s lacks %q", file, slip.old)
		}
		s.try(vmcp(strings.Replace(config, slip.old, slip.new, 1)), slip.want)
	}
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	for argument, b := range map[string]cluster.Backend{
		"streamableHttp": {Transport: "streamable-http", URL: "/mcp"},
		"sse":            {Transport: "sse", URL: "/sse"},
	} {
		t.Run(b.Transport, func(t *testing.T) {
			s := newSpace(t)
			b.Name = "demo"
			b.URL = s.listen(referenceServer(t, "server-everything", argument)) + b.URL
			s.store(b)
			s.soundUntil("everything.yaml",
				slip{"demo_get-sum", "demo_get_sum", denied("step-unresolved").saying("demo_get-sum")},
				slip{"demo_get-tiny-image", "demo_toggle-simulated-logging", denied("annotation-contradiction").saying("toggle-simulated-logging")},
				slip{"location: Chicago", "location: Paris", denied("step-arguments").saying("Chicago")},
				slip{"output.humidity", "output.humid", warned("template-reference").saying("humidity")},
			)
		})
	}
}

func TestServerFilesystem(t *testing.T) {
	s := newSpace(t)
	s.backend("fs", filesystemTools(t)...)
	s.soundUntil("filesystem.yaml",
		// Its readers leave destructiveHint unset, which counts as destructive.
		slip{"readOnlyHint: true", "destructiveHint: false", denied("annotation-contradiction").saying("destructiveHint", "list_directory")},
		slip{"    - list_directory\n", "", denied("annotation-hidden-step").saying("list_directory")},
		slip{"{{ json .params.paths }}", "{{ .params.paths }}", warned("template-type").saying("json .params.paths")},
		slip{"head: 20", "head: twenty", warned("step-arguments").saying("head", "would go on without the step")},
		slip{"newText:", "new_text:", warned("step-arguments", "argument-type").saying("newText", "condition")},
		slip{"dependsOn: [listing, readme]", "dependsOn: [listing]", warned("template-reference").saying("readme", "dependsOn")},
	)
}

func TestGitHubCatalog(t *testing.T) {
	path := os.Getenv("GITHUB_CATALOG")
	if path == "" {
		t.Skip("set GITHUB_CATALOG to a file that holds the tools/list result of GitHub's MCP server")
	}
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	var github toolList
	expect.NoError(t, json.Unmarshal(text, &github))

	s := newSpace(t)
	s.member(cluster.Backend{Name: "github"}, s.serve(mcpserver.Options{Tools: github.Tools, PageSize: 50}))
	s.soundUntil("github.yaml",
		slip{"    - get_me\n", "    - get_me\n    - get_issue\n", warned("filter-unmatched").saying("get_issue")},
		slip{"tool: github_issue_read", "tool: github_isue_read", denied("step-unresolved").saying("github_issue_read")},
		slip{"tool: github_get_me", "tool: github_add_issue_comment", denied("annotation-contradiction", "step-arguments").saying("issue_number")},
		slip{"merge_method: squash", "merge_method: fast-forward", warned("step-arguments").saying("squash", "condition")},
		slip{"(fromJson .steps.issue.output.text).title", ".steps.issue.output.title", warned("template-reference").saying("fromJson")},
		slip{`perPage: "{{ .params.limit }}"`, `perPage: "{{ len .params.number }}"`, denied("template-type").saying("has no length")},
		slip{"labels: [stale]", `labels: "{{ .params.repo }}"`, warned("argument-type").saying("labels")},
	)
	s.try(vmcp("aggregation: {}"), warned("visibility-missing").saying("github", strconv.Itoa(len(github.Tools))))
}
