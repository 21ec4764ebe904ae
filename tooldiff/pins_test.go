package tooldiff_test

import (
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func pinsOf(t *testing.T, scenario fixture.Scenario) string {
	t.Helper()
	w, change := scenario.Stage(t)
	v, _ := change.New.(*toolhive.VirtualMCPServer)
	return tooldiff.FormatPins(tooldiff.Tools(w.Report(v).Surface))
}

// Users keep pins in their manifests, so version v1 must always give these.
func TestPinsOfVersionOneNeverChange(t *testing.T) {
	const want = `v1
aVuhEQuLKzv8GGgcrNbrPg files_list_dir
Fi2IbegNCybM21coN_yDjA files_read_file
9c12L5cbosofVi-ujaj5DA report
`
	got := pinsOf(t, `spec:
  config:
    aggregation: {defaultToolVisibility: deny, tools: [{workload: files, filter: [list_dir, read_file]}]}
    compositeTools: [{name: report, description: Reads., steps: [{id: a, tool: files_read_file}]}]`)
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestPinsSurviveOddNamesAndLineEnds(t *testing.T) {
	written := pinsOf(t, fixture.Scenario("# no backends\nkind: MCPServer\nmetadata: {name: a}\n"+
		`lists: [{name: "a b\nc\u00a0d"}, {name: `+strings.Repeat("x", 500)+"}]\n---\nspec: {}"))
	pins, err := tooldiff.ParsePins(strings.ReplaceAll(written, "\n", " \r\n"))
	expect.NoError(t, err)
	if len(pins.Tools) != 2 || pins.Tools[0].Label != `a_a_b\nc\u00a0d` || len(written) > 150 {
		t.Errorf("got %q", pins.Tools)
	}
}

func TestAThousandPinsFitInAnAnnotationTwice(t *testing.T) {
	const limit = 256 << 10
	name := strings.Repeat("b", 63)
	written := pinsOf(t, fixture.Scenario("# "+name+" lists 1000 tools\nkind: MCPServer\nmetadata: {name: "+name+"}\n---\nspec: {}"))
	if lines := strings.Count(written, "\n"); lines < 1000 || 2*len(written) > limit*3/4 {
		t.Errorf("%d lines take %d bytes", lines, len(written))
	}
}
