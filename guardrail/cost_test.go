package guardrail

import (
	"errors"
	"strings"
	"testing"
)

func TestEveryWayToMultiplyWorkIsCharged(t *testing.T) {
	tools := numberedTools(3000)
	tools[0].Description = strings.Repeat("word ", 100_000)
	server := Server{Backends: make([]string, 2000)}
	for _, source := range []string{
		`tools.all(a, tools.exists_one(b, a.name == b.name))`,
		`tools.exists_one(t, t.name == tool.name)`,
		`tool in tools`,
		`tools == tools`,
		`[tools.map(t, t.name)].all(names, names.all(name, name in names))`,
		`sets.contains(tools.map(t, t.name), tools.map(t, t.name))`,
		`!tools[0].description.contains(tool.name)`,
		`!dyn(tools[0]).description.contains(tool.name)`,
		`server.backends.join() == ""`,
	} {
		if _, err := newInput(nil, server, tools).ofEachTool(compiled(t, source)); !errors.Is(err, ErrTooCostly) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestOnePassOverTheLargestVMCPIsWithinTheLimit(t *testing.T) {
	tools := numberedTools(25_000)
	for i := range tools {
		tools[i].Description = strings.Repeat("word ", 200)
	}
	in := newInput(nil, Server{}, tools)
	if failed, err := in.ofEachTool(compiled(t, `!tool.description.contains("ignore") && !("payroll" in tool.backends)`)); err != nil || len(failed) > 0 {
		t.Errorf("got %d offenders and %v", len(failed), err)
	}
	if v := in.ofServer(compiled(t, `size(tools.filter(t, t.composite || t.name.startsWith("x"))) == 0`)); !v.holds() {
		t.Errorf("got %v", v.err)
	}
}
