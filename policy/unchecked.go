package policy

import "slices"

// WithSilenced returns the reported findings, and as unverified ones the unfinished checks that
// are not reported because their rule is off. The result is sorted.
func WithSilenced(reported []Weighed, unchecked []Found, rulesOff []ID) []Weighed {
	if len(rulesOff) == 0 {
		return reported
	}
	type fault struct {
		rule ID
		key  string
	}
	isReported := make(map[fault]bool, len(reported))
	for _, f := range reported {
		isReported[fault{f.Rule, f.Key}] = true
	}
	findings := slices.Clone(reported)
	for _, f := range unchecked {
		isOff := slices.Contains(rulesOff, f.Rule) || slices.Contains(rulesOff, Unverified)
		if isOff && !isReported[fault{f.Rule, f.Key}] && !isReported[fault{Unverified, f.Key}] {
			f.Rule = Unverified
			f.Lookup = nil
			findings = append(findings, Weighed{Found: f, Level: Warn})
		}
	}
	Sort(findings)
	return findings
}
