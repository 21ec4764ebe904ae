package report

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// Each hunk must have the lines that its header names, or patch would refuse it.
func TestUnifiedDiffTurnsOneTextIntoTheOther(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, after := []string{"old\n"}, []string{"new\n"}
		for range 60 {
			line := []string{"---\n", "a\n", "b\n", "c\n", "d\n", "e\n"}[random.IntN(6)]
			if random.IntN(12) > 0 {
				before = append(before, line)
			}
			if random.IntN(12) > 0 {
				after = append(after, line)
			}
		}
		var patched []string
		next := 0
		for _, line := range linesOf([]byte(unifiedDiff("f", before, after)))[2:] {
			if line[0] == '@' {
				start, _ := strconv.Atoi(strings.FieldsFunc(line, func(c rune) bool { return c < '0' || c > '9' })[0])
				patched = append(patched, before[next:start-1]...)
				next = start - 1
				continue
			}
			if line[0] != '-' {
				patched = append(patched, line[1:])
			}
			if line[0] != '+' {
				if before[next] != line[1:] {
					t.Fatalf("seed %d: line %d is not %q", seed, next+1, line)
				}
				next++
			}
		}
		if got := fmt.Sprint(append(patched, before[next:]...)); got != fmt.Sprint(after) {
			t.Errorf("seed %d: got %q, want %q", seed, got, after)
		}
	}
}
