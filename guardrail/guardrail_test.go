package guardrail_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func parse(t *testing.T, file string) *guardrail.Set {
	t.Helper()
	set, err := guardrail.Parse([]byte(file))
	expect.NoError(t, err)
	return set
}

const (
	read  = `{name: read, description: Reads., annotations: {readOnlyHint: true, openWorldHint: false}}`
	fetch = `{name: fetch, annotations: {readOnlyHint: true}}`
	erase = `{name: erase}`
)

// breaches names what fails in a vMCP whose backend "files" lists some tools: each offender, "server", and errors.
func breaches(t *testing.T, set *guardrail.Set, vmcp string, tools ...string) string {
	t.Helper()
	w := fixture.New(t)
	w.Put(`{kind: MCPServer, metadata: {name: files}, lists: [` + strings.Join(tools, ", ") + `]}`)
	v, _ := w.Decode(vmcp).(*toolhive.VirtualMCPServer)
	s := w.Report(v).Surface
	var names []string
	for _, result := range set.Judge(s, guardrail.ToolsOf(s)) {
		if result.Server != nil {
			names = append(names, "server")
		}
		if result.Tool == nil {
			continue
		}
		for _, offender := range result.Tool.Offenders {
			names = append(names, offender.Name)
		}
		if result.Tool.Err != nil {
			names = append(names, result.Tool.Err.Error())
		}
	}
	return strings.Join(names, " ")
}

func TestWhatExpressionsCanRead(t *testing.T) {
	const vmcp = `{metadata: {labels: {tier: gold}}, spec: {config: {
		aggregation: {tools: [{workload: files, filter: [look], overrides: {read: {name: look, description: Looks.}}}]},
		compositeTools: [{name: clean, description: Cleans., steps: [{id: a, tool: files.read}, {id: b, tool: files.erase}]}]}}}`
	for _, holds := range []string{
		`server.namespace == "team" && server.name == "tools" && server.labels == {"tier": "gold"}`,
		`server.backends == ["files"] && server.anonymous && !server.authorized`,
		`tools.map(t, t.name) == ["files_look", "clean"]`,
		`tools.map(t, t.description) == ["Looks.", "Cleans."]`,
		`tools.map(t, [t.backend, t.ownName]) == [["files", "read"], ["", ""]]`,
		`tools.all(t, t.backends == ["files"] && !t.idempotent)`,
		`tools.all(t, t.composite == t.destructive && t.composite == t.openWorld && t.composite != t.readOnly)`,
		`has(tools[0].backend) && !has(tools[1].backend) && tools[1].?ownName.orValue("none") == "none"`,
		`dyn(tools[0]).name == "files_look" && type(tools[0]) == type(tools[1]) && type(server) != type(tools[0])`,
		`tools[0] == tools[0] && tools[0] != tools[1] && tools[1] in tools`,
	} {
		set := parse(t, fmt.Sprintf("- {name: a, server: %q}\n- {name: b, server: %q}", holds, "!("+holds+")"))
		if got := breaches(t, set, vmcp, read, erase); got != "server" {
			t.Errorf("%s and its negation: got %q, want one breach", holds, got)
		}
		if got := breaches(t, parse(t, fmt.Sprintf("- {name: a, server: %q}", holds)), vmcp, read, erase); got != "" {
			t.Errorf("%s does not hold", holds)
		}
	}
}

func TestAnErrorForOneToolShieldsNoOther(t *testing.T) {
	set := parse(t, `[{name: a, tool: 'tool.name.endsWith("erase") ? int(tool.name) > 0 : !tool.openWorld'}]`)
	expect.Contains(t, breaches(t, set, "spec: {}", erase, fetch, read), "files_erase files_fetch ends in an error (")
}

func TestAFileThatIsNamedMustHaveAGuardrail(t *testing.T) {
	for _, content := range []string{"", "\n", "# none yet\n", "[]", "---\n---\n"} {
		path := filepath.Join(t.TempDir(), "guardrails.yaml")
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		expect.Contains(t, fmt.Sprint(new(guardrail.Flag).Set(path)), "the file has no guardrails")
	}
}

func TestABadGuardrailIsNamedWithItsPosition(t *testing.T) {
	const first = "- {name: fine, tool: tool.readOnly}\n"
	for item, want := range map[string]string{
		"- name: a\n  tool: tool.readonly":                `guardrail 2 ("a"), line 3: tool, at 1:5 of the expression: undefined field 'readonly'`,
		"- name: a\n  server: tool.readOnly":              `guardrail 2 ("a"), line 3: server, at 1:1 of the expression: undeclared reference to 'tool'`,
		"- name: a\n  server: size(tools)":                `guardrail 2 ("a"), line 3: server must be true or false, and is of type int`,
		"- name: a\n  tool: !tool.destructive":            `guardrail 2 ("a"), line 3: tool starts with "!", which YAML takes for a tag`,
		"- name: a\n  tool: ! tool.destructive":           `guardrail 2 ("a"), line 3: tool starts with "!", which YAML takes for a tag`,
		"- name: a\n  tool: tool.name.matches('(')":       `guardrail 2 ("a"), line 3: tool, at 1:19 of the expression: invalid matches argument`,
		"- name: a\n  tools: tool.readOnly":               `guardrail 2 ("a"), line 3: "tools" is not one of name, match, tool, server, message, level, trustOverrides`,
		"- {name: a, tool: 'true', trustOverrides: some}": `guardrail 2 (""), line 2: it must be a mapping, with true or false for trustOverrides`,
		"- name: a\n  tool:":                              `guardrail 2 ("a"), line 3: tool must be an expression`,
		"- name: a\n  match: server.anonymous":            `guardrail 2 ("a"), line 2: it needs a tool or a server expression`,
		"- {name: a, tool: tool.readOnly, level: off}":    `guardrail 2 ("a"), line 2: level must be deny or warn, not "off"`,
		"- {tool: tool.readOnly}":                         `guardrail 2 (""), line 2: it needs a name`,
		"- {name: fine, server: server.anonymous}":        `guardrail 2 ("fine"), line 2: an earlier guardrail has that name`,
		"---\nguardrails: []":                             `line 3: the file must be a list`,
	} {
		_, err := guardrail.Parse([]byte(first + item))
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for file, want := range map[string]string{
		"":               "",
		"# none yet\n[]": "",
		"---\n---\n":     "",
		"\ufeff- name: a\r\n  tool: tool.readOnly\r\n":                                                      "files_erase",
		`[{"name": "a", "tool": "tool.readOnly"}]`:                                                          "files_erase",
		"- name: a\n  server: false\n---\n- name: b\n  tool: >\n    tool.readOnly ||\n    tool.composite\n": "server files_erase",
	} {
		if got := breaches(t, parse(t, file), "spec: {}", erase); got != want {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}
