package limits

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func pattern(source string) string { return fmt.Sprintf(`{"pattern":%q}`, source) }

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostlyKeywordsAreNotChecked(t *testing.T) {
	long := strings.Repeat("a", 100_000)
	for name, c := range map[string]struct {
		keywords string
		instance any
		want     error
	}{
		"a long pattern of repeats":  {pattern(strings.Repeat(".{1000}", 2000)), "a", ErrTooLarge},
		"a short pattern of repeats": {pattern(strings.Repeat(".{1000}", 200)), "a", ErrTooLarge},
		"optional repeats":           {pattern(strings.Repeat("(?:a?){1000}", 50)), long, ErrTooLarge},
		"a fair pattern, long text":  {pattern("(?:a?){1000}b"), long, ErrBudget},
		"repeated Unicode classes":   {pattern(`^\pL{900}$`), "a", ErrTooLarge},
		"many Unicode classes":       {pattern("[" + strings.Repeat(`\pL`, 600) + "]"), "a", ErrTooLarge},
		"case folding":               {pattern("(?i)" + strings.Repeat(`[B-\x{1E942}]`, 100)), "a", ErrTooLarge},
		"a huge enum":                {`{"enum":[` + strings.Repeat("1,", 100_000) + `2]}`, 3, ErrTooLarge},
		"a huge number":              {`{"maximum":1e999999999}`, 3, ErrTooLarge},
		"a tiny number in an enum":   {`{"enum":[[1e-999999]]}`, 3, ErrTooLarge},
		"a number with many digits":  {`{"minimum":0.` + strings.Repeat("3", 50_000) + `}`, 3, ErrTooLarge},
	} {
		var err error
		allocated := allocatedBy(func() { _, err = new(Checker).Violations(c.keywords, c.instance) })
		if !errors.Is(err, c.want) || allocated > 8<<20 {
			t.Errorf("%s: got %v after allocating %d bytes, want %v", name, err, allocated, c.want)
		}
	}
}

func TestUsualKeywordsAreChecked(t *testing.T) {
	var c Checker
	for range 1000 {
		for _, keywords := range []string{pattern(`^[a-z]{2,255}$`), pattern(`(?i)^x\d+$`), pattern(`^\pL{2,64}$`), `{"enum":["x",1.7976931348623157e+308]}`} {
			if violations, err := c.Violations(keywords, "a"); len(violations) != 1 || err != nil {
				t.Fatalf("%s: got %v and %v", keywords, violations, err)
			}
		}
	}
}

func TestTheBudgetIsBounded(t *testing.T) {
	checked := func() int {
		var c Checker
		for i := range 1000 {
			if _, err := c.Violations(pattern(fmt.Sprint(i, strings.Repeat(".{1000}", 9))), "a"); err != nil {
				return i
			}
		}
		return 1000
	}
	cold, warm := checked(), checked()
	if cold == 0 || cold > 20 || warm != cold {
		t.Errorf("checked %d patterns, and then %d", cold, warm)
	}
}
