package text

import "iter"

// maxCompared bounds the work of one comparison; longer names are near only themselves.
const maxCompared = 128

// Near reports whether a and b are at most limit slips apart. A slip adds,
// drops or changes a character, or swaps two neighbours; case is ignored.
func Near(a, b string, limit int) bool {
	for a != "" && b != "" && lower(a[0]) == lower(b[0]) {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= limit
	}
	if limit == 0 || len(a)-len(b) > limit || len(b)-len(a) > limit || len(a) > maxCompared {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && lower(a[0]) == lower(b[1]) && lower(a[1]) == lower(b[0])
	return Near(a[1:], b[1:], limit-1) || Near(a[1:], b, limit-1) || Near(a, b[1:], limit-1) ||
		swapped && Near(a[2:], b[2:], limit-1)
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// MayMisspell reports whether name is near enough to a candidate for Nearest to consider it.
func MayMisspell(name, candidate string) bool { return Near(name, candidate, maxSlips(name)) }

func maxSlips(name string) int { return min(1+len(name)/6, len(name)/2, 3) }

// Nearest returns the candidate that name most plausibly misspells, or "". Sole
// is set if no other candidate is plausible at all. Ties go to the first in byte
// order, so the candidates' order does not matter.
func Nearest(name string, candidates iter.Seq[string]) (best string, sole bool) {
	limit := maxSlips(name)
	fewest := limit + 1
	for candidate := range candidates {
		if candidate == best || !Near(name, candidate, limit) {
			continue
		}
		sole = best == ""
		slips := limit
		for slips > 0 && Near(name, candidate, slips-1) {
			slips--
		}
		if slips < fewest || slips == fewest && candidate < best {
			best, fewest = candidate, slips
		}
	}
	return best, sole
}
