package policy_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
)

// side returns one side of a diff.
func side(diff string, marker byte) (doc string) {
	var out strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] == ' ' || line[0] == marker {
			out.WriteString(line[1:])
		}
	}
	return out.String()
}

func TestEveryRuleIsInTheManualWithAnExampleThatFailsAndAFixThatWorks(t *testing.T) {
	manual, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range policy.Rules() {
		_, index, _ := strings.Cut(string(manual), fmt.Sprintf("\nThese rules %s by default: ", rule.Default))
		index, _, _ = strings.Cut(index, "\n")
		if !strings.Contains(index, fmt.Sprintf("[`%s`](#%[1]s)", rule.ID)) {
			t.Errorf("%s is not among the rules that %s by default", rule.ID, rule.Default)
		}
		_, section, _ := strings.Cut(string(manual), "\n## "+string(rule.ID)+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		example := regexp.MustCompile("(?s)\\w.*\n```diff\n(.*)```").FindStringSubmatch(section)
		if example == nil {
			t.Errorf("%s needs a section with some words and a diff", rule.ID)
			continue
		}
		on := fmt.Sprintf("# rule %s=%s\n", rule.ID, rule.Default)
		failing, _ := fixture.Scenario(on + side(example[1], '-')).Findings(t)
		if !slices.ContainsFunc(failing, func(f policy.Weighed) bool { return f.Rule == rule.ID && f.Level == rule.Default }) {
			t.Errorf("the example of %s does not fail", rule.ID)
		}
		if fixed, subject := fixture.Scenario(on + side(example[1], '+')).Findings(t); len(fixed) > 0 {
			t.Errorf("the fix of %s leaves %s", rule.ID, fixed[0].SeenFrom(subject))
		}
	}
}
