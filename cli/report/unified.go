package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// contextLines is how many unchanged lines a hunk has on either side.
const contextLines = 2

// unifiedDiff compares a YAML file one document at a time, since the matcher takes quadratic time.
func unifiedDiff(path string, before, after []string) string {
	var hunks strings.Builder
	for i, j := 0, 0; i < len(before) || j < len(after); {
		a, b := firstPieces(before[i:], after[j:])
		for _, group := range difflib.NewMatcher(a, b).GetGroupedOpCodes(contextLines) {
			first, last := group[0], group[len(group)-1]
			fmt.Fprintf(&hunks, "@@ -%s +%s @@\n", lineRange(i+first.I1, i+last.I2), lineRange(j+first.J1, j+last.J2))
			for _, op := range group {
				if op.Tag == 'e' {
					writeLines(&hunks, " ", a[op.I1:op.I2])
				} else {
					writeLines(&hunks, "-", a[op.I1:op.I2])
					writeLines(&hunks, "+", b[op.J1:op.J2])
				}
			}
		}
		i += len(a)
		j += len(b)
	}
	if hunks.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("--- %s\n+++ %s\n%s", path, path, &hunks)
}

// firstPieces cuts two texts amid the first lines of a document that starts alike in both, so that each piece keeps its context.
func firstPieces(a, b []string) (_, _ []string) {
	isSeparator := func(line string) bool { return strings.HasPrefix(line, "---") }
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		nextA, nextB := slices.IndexFunc(a[i:], isSeparator), slices.IndexFunc(b[j:], isSeparator)
		i += nextA
		j += nextB
		if nextA < 0 || nextB < 0 || i+2*contextLines > len(a) || j+2*contextLines > len(b) {
			return a, b
		}
		if slices.Equal(a[i:i+2*contextLines], b[j:j+2*contextLines]) {
			return a[:i+contextLines], b[:j+contextLines]
		}
	}
}

// lineRange writes the lines from one index up to another as a hunk's header has them.
func lineRange(start, end int) string {
	if end == start+1 {
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}

func writeLines(out *strings.Builder, mark string, lines []string) {
	for _, line := range lines {
		out.WriteString(mark + line)
	}
}
