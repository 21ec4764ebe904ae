package review_test

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestNoReviewHoldsMoreThanItsLimit(t *testing.T) {
	composite := func(name, step, arguments string) string {
		return fmt.Sprintf(`{"name":%q,"description":"d","steps":[{"id":%q,"tool":"tracker_create_issue","arguments":{"title":"t",%s}}]}`, name, step, arguments)
	}
	server := func(name, config string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"config":{%s}}}`, name, config)
	}
	inline := func(composite string) string { return server("tools", `"compositeTools":[`+composite+`]`) }
	definition := func(name, arguments string) string {
		return fmt.Sprintf(`{"kind":"VirtualMCPCompositeToolDefinition","metadata":{"name":%q},"spec":%s}`, name, composite(name, "s", arguments))
	}
	times := func(count int, document func(name string) string) (documents []string) {
		for i := range count {
			documents = append(documents, document(fmt.Sprint("n", i)))
		}
		return documents
	}
	long := strings.Repeat("x", 100_000)
	unparsed := "[" + repeat(5000, `"{{#"`) + "]"
	everyFault := `"a":` + unparsed + `,"labels":[` + repeat(5000, "#") + `],` + repeat(5000, `"k#":"{{.params.p#}}{{gt .params.n 1}}"`) + `,"b":[` + repeat(170_000, "0") + "]"

	// The last document of each is applied.
	for name, c := range map[string]struct {
		documents []string
		want      string
	}{
		"a long composite name": {[]string{inline(composite(long, "s", `"k":`+unparsed))}, "deny [invalid-config]"},
		"a long step id":        {[]string{inline(composite("c", long, `"k":`+unparsed))}, "deny [invalid-config]"},
		"a long argument key":   {[]string{inline(composite("c", "s", `"`+long+`":`+unparsed))}, "deny [invalid-config]"},
		"the largest spec, over one as large": {
			[]string{inline(composite("c", "s", everyFault)), inline(composite("c", "s", `"state":"shut",`+everyFault))}, "the stored object has this problem too",
		},
		"many faults, in what many vMCPs use": {
			append(times(24, func(name string) string { return server(name, `"compositeToolRefs":[{"name":"d"}]`) }), definition("d", `"k":`+unparsed)),
			"deny [invalid-config]",
		},
		"many large definitions": {
			append(times(10, func(name string) string { return definition(name, `"k":[`+repeat(150_000, "0")+"]") }),
				server("tools", `"compositeToolRefs":[`+repeat(10, `{"name":"n#"}`)+`]`)),
			`the text of "n9" is not checked`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, change := fixture.Scenario(strings.Join(c.documents, "\n---\n")).Stage(t)
			var findings []policy.Weighed
			peak := fixture.PeakHeap(func() { findings = w.Review(change) })
			t.Logf("%d MiB", peak>>20)
			if peak > 128<<20 {
				t.Errorf("the review held %d MiB", peak>>20)
			}
			if lines := fixture.Lines(findings, toolhive.RefTo(change.New)); !strings.Contains(lines, c.want) {
				t.Errorf("want %q in:\n%.1000s", c.want, lines)
			}
		})
	}
}
