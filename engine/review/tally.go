package review

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
)

// A faultTally counts earlier findings, so that each excuses one later finding and no more.
type faultTally struct {
	// severities holds those of the earlier findings of each key, in order.
	severities map[string][]finding.Severity
	// unused holds what each rule has left of them. Two rules may report one fault side by side.
	unused map[ruleKey][]finding.Severity
	// parts holds the severity of each part of the earlier findings of each key.
	parts map[string]map[string]finding.Severity
	// perRule tells which rules had more findings than are kept.
	perRule map[policy.ID]int
}

type ruleKey struct {
	rule policy.ID
	key  string
}

func tally(findings []policy.Found) *faultTally {
	t := &faultTally{
		severities: map[string][]finding.Severity{}, unused: map[ruleKey][]finding.Severity{},
		parts: map[string]map[string]finding.Severity{}, perRule: map[policy.ID]int{},
	}
	for _, f := range findings {
		t.severities[f.Key] = append(t.severities[f.Key], f.Severity())
		t.perRule[f.Rule]++
		for _, part := range f.Parts {
			if t.parts[f.Key] == nil {
				t.parts[f.Key] = map[string]finding.Severity{}
			}
			t.parts[f.Key][part.Key] = f.Severity()
		}
	}
	for _, severities := range t.severities {
		slices.Sort(severities)
	}
	return t
}

// covers reports whether an earlier finding of the same fault, at least as severe,
// is left, and uses it up. If the rule had too many to keep, any may have been there.
func (t *faultTally) covers(f policy.Found) bool {
	if t.perRule[f.Rule] >= finding.MaxPerCheck {
		return true
	}
	if len(f.Parts) > 0 {
		return len(t.newParts(&f)) == 0
	}
	id := ruleKey{f.Rule, f.Key}
	unused, asked := t.unused[id]
	if !asked {
		unused = slices.Clone(t.severities[f.Key])
	}
	i, _ := slices.BinarySearch(unused, f.Severity())
	if i == len(unused) {
		return false
	}
	t.unused[id] = slices.Delete(unused, i, i+1)
	return true
}

// newParts returns the names of a finding's parts that no earlier finding had, as severely.
func (t *faultTally) newParts(f *policy.Found) []string {
	had := func(key string) bool {
		severity, known := t.parts[f.Key][key]
		return known && severity >= f.Severity()
	}
	var names []string
	for _, part := range f.Parts {
		if !had(part.Key) && (part.Within == "" || !had(part.Within)) {
			names = append(names, part.Name)
		}
	}
	return names
}

// pointOutNewParts adds to the message of a finding that is new only in part.
func (t *faultTally) pointOutNewParts(f *policy.Found) {
	names := t.newParts(f)
	if len(names) == len(f.Parts) {
		return
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) > 0 {
		f.Message += " This change adds " + text.QuoteAll(names) + "."
	}
}
