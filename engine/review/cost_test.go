package review_test

import (
	"fmt"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
)

func repeat(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// Allocation stands in for time here, since it does not depend on the machine's load.
func TestCostGrowsInStepWithTheObject(t *testing.T) {
	composite := func(fields string) string {
		return `{"spec":{"config":{"compositeTools":[{"name":"c","description":"d",` + fields + `}]}}}`
	}
	for name, object := range map[string]func(n int) string{
		"defaults and their readers": func(n int) string {
			return composite(`"steps":[{"id":"a","tool":"files_list_dir","condition":"x","defaultResults":{` + repeat(n, `"f#":1`) + `}},` +
				`{"id":"b","tool":"files_list_dir","dependsOn":["a"],"arguments":{` + repeat(n, `"k#":"{{.steps.a.output.f#}}"`) + `}}]`)
		},
		"stray keys in nested steps": func(n int) string {
			return composite(`"steps":[` + strings.Repeat(`{"step":`, 50) + `{` + repeat(n, `"k#":1`) + `}` + strings.Repeat(`}`, 50) + `]`)
		},
		"templates in nested arguments": func(n int) string {
			return composite(`"steps":[{"id":"a","tool":"files_list_dir","arguments":` + strings.Repeat(`{"a":`, 50) + `[` + repeat(n, `"{{.params.p#}}","{{#"`) + `]` + strings.Repeat(`}`, 50) + `}]`)
		},
		"nested output properties": func(n int) string {
			return composite(`"steps":[],"output":` + strings.Repeat(`{"properties":{"a":`, n) + `{}` + strings.Repeat(`}}`, n))
		},
		"unresolved steps": func(n int) string {
			return composite(`"steps":[` + repeat(n, `{"id":"s#","tool":"files_tool#","dependsOn":["t#"]}`) + `]`)
		},
	} {
		cost := func(n int) float64 {
			w, _ := fixture.Scenario("spec: {}").Stage(t)
			change := review.Change{New: w.Decode(object(n))}
			return float64(allocation(func() { w.Review(change) }))
		}
		if ratio := cost(1000) / cost(100); ratio > 20 {
			t.Errorf("%s: ten times as many allocate %.0f times as much", name, ratio)
		}
	}
}
