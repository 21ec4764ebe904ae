package guardrail_test

import (
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func parse(t *testing.T, file string) *guardrail.Set {
	t.Helper()
	set, err := guardrail.Parse([]byte(file))
	expect.NoError(t, err)
	return set
}

// input puts each tool's description where a backend's would be.
func input(server guardrail.Server, tools ...guardrail.Tool) *guardrail.Input {
	return &guardrail.Input{
		Server: server,
		Groups: []guardrail.Group{{Sum: uint64(crc32.ChecksumIEEE(fmt.Appendf(nil, "%#v", tools)))}},
		Tools: func(int) iter.Seq[guardrail.Tool] {
			undescribed := slices.Clone(tools)
			for i := range undescribed {
				undescribed[i].Description = ""
			}
			return slices.Values(undescribed)
		},
		Describe: func(at guardrail.ToolRef) string { return tools[at.Tool].Description },
	}
}

// breaches names what fails: tools, "server", and errors.
func breaches(set *guardrail.Set, in *guardrail.Input) string {
	var names []string
	for _, outcome := range set.Evaluate(in) {
		for _, at := range outcome.Offenders {
			names = append(names, slices.Collect(in.Tools(at.Group))[at.Tool].Name)
		}
		if outcome.ServerFails {
			names = append(names, "server")
		}
		if outcome.Err != nil {
			names = append(names, outcome.Err.Error())
		}
	}
	return strings.Join(names, " ")
}

func TestTheShippedExamples(t *testing.T) {
	read := guardrail.Tool{Name: "read", ReadOnly: true}
	erase := guardrail.Tool{Name: "erase", Destructive: true}
	fetch := guardrail.Tool{Name: "fetch", ReadOnly: true, OpenWorld: true}
	salary := guardrail.Tool{Name: "salary", Backend: "payroll", Backends: []string{"payroll"}, OpenWorld: true}
	report := guardrail.Tool{Name: "report", Composite: true, Backends: []string{"payroll"}}
	for _, c := range []struct {
		file   string
		server guardrail.Server
		tools  []guardrail.Tool
		want   string
	}{
		{"read-only", guardrail.Server{Namespace: "support"}, []guardrail.Tool{read, erase}, "erase"},
		{"read-only", guardrail.Server{Namespace: "sales"}, []guardrail.Tool{read, erase}, ""},
		{"tool-budget", guardrail.Server{}, make([]guardrail.Tool, 40), ""},
		{"tool-budget", guardrail.Server{}, make([]guardrail.Tool, 41), "server"},
		{"destructive-needs-authentication", guardrail.Server{Anonymous: true}, []guardrail.Tool{read, erase}, "erase"},
		{"destructive-needs-authentication", guardrail.Server{}, []guardrail.Tool{read, erase}, ""},
		{"private-data-stays-inside", guardrail.Server{}, []guardrail.Tool{read, salary, fetch}, "fetch"},
		{"private-data-stays-inside", guardrail.Server{}, []guardrail.Tool{report, fetch}, "fetch"},
		{"private-data-stays-inside", guardrail.Server{}, []guardrail.Tool{read, fetch}, ""},
	} {
		file, err := os.ReadFile("../examples/guardrails/" + c.file + ".yaml")
		expect.NoError(t, err)
		if got := breaches(parse(t, string(file)), input(c.server, c.tools...)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
}

func TestTheListOfToolsHasEachToolOnce(t *testing.T) {
	read, write := guardrail.Tool{Name: "read", ReadOnly: true}, guardrail.Tool{Name: "write"}
	set := parse(t, "- {name: two-writers, server: 'size(tools.filter(t, !t.readOnly)) == 2'}")
	for _, c := range []struct {
		tools []guardrail.Tool
		want  string
	}{
		{[]guardrail.Tool{write, write}, ""},
		{[]guardrail.Tool{write, read}, "server"},
		{[]guardrail.Tool{read, write, write}, ""},
		{[]guardrail.Tool{write, write, write}, "server"},
		{nil, "server"},
	} {
		if got := breaches(set, input(guardrail.Server{}, c.tools...)); got != c.want {
			t.Errorf("%v: got %q, want %q", c.tools, got, c.want)
		}
	}
}

func TestABadGuardrailIsNamedWithItsPosition(t *testing.T) {
	const first = "- {name: fine, tool: tool.readOnly}\n"
	for item, want := range map[string]string{
		"- name: a\n  tool: tool.readonly":             `guardrail 2 ("a"), line 3: tool, at 1:5 of the expression: undefined field 'readonly'`,
		"- name: a\n  server: tool.readOnly":           `guardrail 2 ("a"), line 3: server, at 1:1 of the expression: undeclared reference to 'tool'`,
		"- name: a\n  server: size(tools)":             `guardrail 2 ("a"), line 3: server must be true or false, and is of type int`,
		"- name: a\n  tool: !tool.destructive":         `guardrail 2 ("a"), line 3: tool starts with "!", which YAML takes for a tag`,
		"- name: a\n  tool: ! tool.destructive":        `guardrail 2 ("a"), line 3: tool starts with "!", which YAML takes for a tag`,
		"- name: a\n  tool: tool.name.matches('(')":    `guardrail 2 ("a"), line 3: tool, at 1:19 of the expression: invalid matches argument`,
		"- name: a\n  tools: tool.readOnly":            `guardrail 2 ("a"), line 3: "tools" is not one of name, match, tool, server, message, level`,
		"- name: a\n  tool:":                           `guardrail 2 ("a"), line 3: tool must be an expression`,
		"- name: a\n  match: server.anonymous":         `guardrail 2 ("a"), line 2: it needs a tool or a server expression`,
		"- {name: a, tool: tool.readOnly, level: off}": `guardrail 2 ("a"), line 2: level must be deny or warn, not "off"`,
		"- {tool: tool.readOnly}":                      `guardrail 2 (""), line 2: it needs a name`,
		"- {name: fine, server: server.anonymous}":     `guardrail 2 ("fine"), line 2: an earlier guardrail has that name`,
		"---\nguardrails: []":                          `line 3: the file must be a list`,
	} {
		_, err := guardrail.Parse([]byte(first + item))
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	in := func() *guardrail.Input { return input(guardrail.Server{}, guardrail.Tool{Name: "write"}) }
	for file, want := range map[string]string{
		"":               "",
		"# none yet\n[]": "",
		"---\n---\n":     "",
		"\ufeff- name: a\r\n  tool: tool.readOnly\r\n":                                                      "write",
		`[{"name": "a", "tool": "tool.readOnly"}]`:                                                          "write",
		"- name: a\n  server: false\n---\n- name: b\n  tool: >\n    tool.readOnly ||\n    tool.composite\n": "server write",
	} {
		if got := breaches(parse(t, file), in()); got != want {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestCostIsBounded(t *testing.T) {
	tools := make([]guardrail.Tool, 800)
	for i := range tools {
		tools[i].Name = fmt.Sprint("tool", i)
	}
	set := parse(t, `[{name: a, tool: 'tools.exists_one(t, t.name == tool.name)'}]`)
	expect.Contains(t, breaches(set, input(guardrail.Server{}, tools...)), "its tool expression costs more than the limit")
}

func TestRememberedResultsAreThoseOfAFreshEvaluation(t *testing.T) {
	const file = `
- {name: a, tool: 'tool.readOnly || tool.name == "x"'}
- {name: b, tool: 'tool.description != "x" || server.anonymous'}
- {name: c, tool: 'tool == tools[0]'}
- {name: d, server: 'size(tools.filter(t, t.destructive && t.backend == "x")) < 1'}
- {name: e, match: 'server.labels[?"x"].orValue("") == "x"', tool: 'dyn(tool).ownName == "x"'}
- {name: f, server: 'tools.all(t, t.?description.orValue("") == "x" || "x" in t.backends)'}
- {name: g, tool: 'tools.exists(t, t.idempotent) || tool.openWorld || "x" in server.backends'}`
	random := rand.New(rand.NewPCG(4, 0))
	word := func() string { return []string{"x", "y"}[random.IntN(2)] }
	coin := func() bool { return random.IntN(2) == 0 }
	remembering, fresh := parse(t, file), parse(t, file)
	for range 800 {
		server := guardrail.Server{Labels: map[string]string{word(): word()}, Backends: []string{word()}, Anonymous: coin()}
		tools := make([]guardrail.Tool, 1+random.IntN(2))
		for i := range tools {
			tools[i] = guardrail.Tool{
				Name: word(), Backend: word(), OwnName: word(), Backends: []string{word()}, Description: word(),
				ReadOnly: coin(), Destructive: coin(), OpenWorld: coin(), Idempotent: coin(),
			}
		}
		fresh.Forget()
		if got, want := breaches(remembering, input(server, tools...)), breaches(fresh, input(server, tools...)); got != want {
			t.Fatalf("%+v with %+v: got %q, want %q", server, tools, got, want)
		}
	}
}

func TestALoopWithinALoopIsBounded(t *testing.T) {
	tools := make([]guardrail.Tool, 1500)
	for i := range tools {
		tools[i].Name = fmt.Sprint("tool", i)
	}
	nested := parse(t, `[{name: distinct, server: 'tools.all(a, tools.exists_one(b, a.name == b.name))'}]`)
	expect.Contains(t, breaches(nested, input(guardrail.Server{}, tools...)), "its server expression costs more than the limit")
}

func TestALongDescriptionShieldsNoTool(t *testing.T) {
	set := parse(t, `[{name: a, tool: '!tool.description.matches("(?i)ignore (all|previous|any) instructions") && tool.readOnly'}]`)
	long := guardrail.Tool{Name: "long", ReadOnly: true, Description: strings.Repeat("word ", 200_000)}
	if got := breaches(set, input(guardrail.Server{}, long, guardrail.Tool{Name: "erase"})); !strings.HasSuffix(got, "erase") {
		t.Errorf("got %q, want only erase", got)
	}
}
