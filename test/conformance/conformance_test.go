package conformance_test

import (
	"maps"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestSurfaceIsWhatTheRuntimeServed(t *testing.T) {
	for _, c := range conformance.Cases() {
		w, v := fixture.FromCase(t, c)
		report := w.Report(v)
		if starts := c.Runtime.Outcome != "wont-start"; report.Starts != starts {
			t.Errorf("%s: starts = %v, but the runtime's outcome is %s", c.Name, report.Starts, c.Runtime.Outcome)
		}
		if !report.Starts {
			continue
		}
		if fails := c.Runtime.Outcome == "list-fails"; report.ListFails() != fails {
			t.Errorf("%s: list fails = %v, but the runtime's outcome is %s", c.Name, report.ListFails(), c.Runtime.Outcome)
		}
		if c.Runtime.Outcome != "serves" {
			continue
		}
		got, want := map[string]conformance.Tool{}, map[string]conformance.Tool{}
		for _, served := range report.Listed() {
			tool := conformance.Tool{From: "composite", Hints: conformance.OnTheWire(served.Hints)}
			if served.Tool != nil {
				tool.From = served.Tool.Backend.Name + "/" + served.Tool.Listed.Name
			}
			got[served.Name] = tool
		}
		for name, tool := range c.Runtime.Tools {
			want[name] = conformance.Tool{From: tool.From, Hints: conformance.OnTheWire(tool.Hints)}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", c.Name, got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range conformance.Cases() {
		w, v := fixture.FromCase(t, c)
		findings := w.Review(review.Change{New: v})
		denied := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Level == policy.Deny })
		warned := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Rule == policy.Unverified })
		if right := map[string]bool{"admit": !denied, "deny": denied, "flag": denied || warned}; !right[c.Expect] {
			t.Errorf("%s: want %s, got %q", c.Name, c.Expect, policy.Lines(findings, toolhive.RefTo(v), 10_000))
		}
	}
}
