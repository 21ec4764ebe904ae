package conformance_test

import (
	"regexp"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/policy"
)

// warnedOnPurpose matches the warnings that a case may get although its seven calls went well.
var warnedOnPurpose = regexp.MustCompile(`prints 1234567|prints a map|as it is written|can only be "completed"|wants a boolean here, and the template can render an integer|must render as a boolean, and the template can render an integer`)

func TestTemplatesAreJudgedAsTheirCallsEnded(t *testing.T) {
	cases, withFinding, denied := map[string]int{}, map[string]int{}, map[string]int{}
	for _, c := range readDeclaredCases(t, "calls.jsonl") {
		findings := c.report(t).Findings
		isDenied := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Level == policy.Deny })
		cases[c.Expect]++
		if len(findings) > 0 {
			withFinding[c.Expect]++
		}
		if isDenied {
			denied[c.Expect]++
		}
		if c.Expect == "broken" && len(findings) == 0 {
			t.Errorf("%s: no finding for %s in %s", c.Name, c.Template, c.Site)
		}
		for _, f := range findings {
			if c.Expect != "broken" && f.Level == policy.Deny || c.Expect == "sound" && !warnedOnPurpose.MatchString(f.Message) {
				t.Errorf("%s is %s, but %s got %s", c.Name, c.Expect, c.Template, f.SeenFrom(f.Root))
			}
			t.Logf("%s %s %s: %s %s", c.Expect, c.Site, c.Template, f.Level, f.Text())
		}
	}
	t.Logf("cases %v, with a finding %v, denied %v", cases, withFinding, denied)
}
