package policy

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Lines writes sorted findings within a budget of runes, one a line. If they do
// not all fit, it prefers the first finding of each rule, and ends with a line
// that counts the rest.
func Lines(findings []Weighed, viewer toolhive.Ref, budget int) []string {
	const forTheRest = 400
	var firsts, others []int
	for i := range findings {
		if i == 0 || findings[i].Rule != findings[i-1].Rule {
			firsts = append(firsts, i)
		} else {
			others = append(others, i)
		}
	}
	written := make([]string, len(findings))
	room := budget - forTheRest
	for _, i := range slices.Concat(firsts, others) {
		line := findings[i].Line(viewer, budget/2)
		room -= text.Width(line)
		if room < 0 {
			break
		}
		written[i] = line
	}

	left := 0
	counts := map[ID]int{}
	var lines []string
	for i, line := range written {
		if line == "" {
			left++
			counts[findings[i].Rule]++
		} else {
			lines = append(lines, line)
		}
	}
	if left == 0 {
		return lines
	}
	var byRule []string
	for _, rule := range rules {
		if counts[rule.ID] > 0 {
			byRule = append(byRule, fmt.Sprintf("%d [%s]", counts[rule.ID], rule.ID))
		}
	}
	seeAll := findings[0].Scope.Suggest("To see them all", "check")
	rest := fmt.Sprintf("and %d more: %s.", left, strings.Join(byRule, ", "))
	return append(lines, text.Cut(rest, forTheRest-text.Width(seeAll)-1)+" "+seeAll)
}
