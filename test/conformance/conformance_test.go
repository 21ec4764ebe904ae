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
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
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

// The recordings are of one end of the releases that an unknown one stands for.
func TestAnUnknownReleaseDeniesOnlyWhatTheRecordedOneDoes(t *testing.T) {
	judgedTwice := 0
	for _, c := range conformance.Cases() {
		w, v := fixture.FromCase(t, c)
		recorded := w.Report(v)
		w.Store.DetectRelease(release.Release{})
		unknown := w.Report(v)
		for _, f := range unknown.Findings {
			isSame := func(other policy.Weighed) bool {
				return other.Level == policy.Deny && other.Place.Path.Equal(f.Place.Path)
			}
			if f.Level == policy.Deny && !slices.ContainsFunc(recorded.Findings, isSame) {
				t.Errorf("%s: only an unknown release is denied: %s", c.Name, f.Text())
			}
		}
		if len(recorded.Findings) > 0 && len(unknown.Findings) == 0 {
			t.Errorf("%s: an unknown release hides %s", c.Name, recorded.Findings[0].Text())
		}
		if !unknown.Config.Release.Guessed() {
			continue
		}
		judgedTwice++
		if unknown.Config.Strategy != toolhive.Priority {
			t.Errorf("%s: it is judged twice, and uses nothing that has changed", c.Name)
		}
	}
	if judgedTwice == 0 {
		t.Error("no case is judged twice")
	}
}
