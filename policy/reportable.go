package policy

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/policy/finding"
)

// Reportable returns, sorted, those findings of one vMCP that users are to see. It leaves out
// the ones of rules that are off, and the ones that another says better. It overwrites its argument.
func Reportable(findings []Weighed) []Weighed {
	findings = slices.DeleteFunc(findings, func(f Weighed) bool { return f.Level == Off })
	findings = dropRepeatedPlaceholders(findings)
	findings = dropSuperseded(findings)
	Sort(findings)
	return findings
}

// dropRepeatedPlaceholders keeps, for each place, the first finding that rests on a placeholder.
func dropRepeatedPlaceholders(findings []Weighed) []Weighed {
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f Weighed) bool {
		if f.Doubt == nil || len(f.Doubt.Placeholders) == 0 {
			return false
		}
		place := finding.PlaceTopic(f.Place)
		repeated := seen[place]
		seen[place] = true
		return repeated
	})
}

// dropSuperseded removes each finding for which a superseding rule reports the
// same mistake, at the same or a higher level.
func dropSuperseded(findings []Weighed) []Weighed {
	type mistake struct {
		rule  ID
		topic string
	}
	coveredAt := map[mistake]Level{}
	for _, f := range findings {
		for _, rule := range f.Rule.Rule().Supersedes {
			for _, topic := range topicsOf(&f) {
				if coveredAt[mistake{rule, topic}] != Deny {
					coveredAt[mistake{rule, topic}] = f.Level
				}
			}
		}
	}
	return slices.DeleteFunc(findings, func(f Weighed) bool {
		return slices.ContainsFunc(topicsOf(&f), func(topic string) bool {
			level := coveredAt[mistake{f.Rule, topic}]
			return level == Deny || level == f.Level
		})
	})
}

func topicsOf(f *Weighed) []string {
	if f.Topics != nil {
		return f.Topics
	}
	return []string{finding.PlaceTopic(f.Place)}
}
