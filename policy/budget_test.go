package policy_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// numbered joins count copies of a format, each with its number.
func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestCostlySchemasAndTemplatesAreUnverified(t *testing.T) {
	branches := strings.Repeat("{{if lt $.params.a $.params.a}}{{end}}", 100)
	for name, c := range map[string]struct{ schema, arguments string }{
		"large patterns": {
			`"properties":{` + numbered(16, `"a%[1]d":{"pattern":"%[1]d`+strings.Repeat(".{1000}", 2000)+`"}`) + `}`,
			numbered(16, `"a%d":"x"`),
		},
		"a slow pattern on a long literal": {
			`"properties":{"a":{"pattern":"` + strings.Repeat("(?:a?){1000}", 50) + `"}}`,
			`"a":"` + strings.Repeat("a", 100_000) + `"`,
		},
		"a tiny number":       {`"properties":{"a":{"minimum":1e-999999999}}`, `"a":1`},
		"many required names": {`"required":[` + numbered(6000, `"a%d"`) + `]`, numbered(6000, `"a%d":1`)},
		"many branches":       {`"properties":{}`, numbered(100, `"a%d":"`+branches+`"`)},
	} {
		w := fixture.New(t)
		w.Put(`{"kind":"MCPServer","metadata":{"name":"b"},"lists":[{"name":"t","inputSchema":{"type":"object",` + c.schema + `}}]}`)
		v, _ := w.Decode(`{"spec":{"config":{"compositeTools":[{"name":"c","description":"d",
			"parameters":{"type":"object","required":["a"]},"steps":[{"id":"s","tool":"b_t","arguments":{` + c.arguments + `}}]}]}}}`).(*toolhive.VirtualMCPServer)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		findings := w.Report(v).Findings
		runtime.ReadMemStats(&after)
		unverified := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Rule == policy.Unverified })
		denied := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Level == policy.Deny })
		if allocated := after.TotalAlloc - before.TotalAlloc; !unverified || denied || allocated > 64<<20 {
			t.Errorf("%s: unverified = %v and denied = %v, after allocating %d bytes", name, unverified, denied, allocated)
		}
	}
}
