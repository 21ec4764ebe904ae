package policy

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Find runs the rules, and returns their findings with no level yet. It skips the
// rules that are off, but for the two that tell whether the vMCP starts and what
// could not be checked.
func Find(facts *Facts, settings *Settings) []Finding {
	var found []Finding
	for i := range rules {
		rule := &rules[i]
		wanted := settings.level(rule.ID) != Off || rule.ID == InvalidConfig || rule.ID == Unverified
		if !wanted || facts.only != nil && !slices.Contains(facts.only, rule.ID) {
			continue
		}
		for _, c := range append([]check{{rule.needs, rule.check}}, rule.also...) {
			if c.needs > facts.scope {
				continue
			}
			for _, f := range c.run(facts) {
				found = append(found, rule.complete(f, c.needs, facts.Config.Root))
			}
		}
	}
	return found
}

// complete fills in what follows from the rule and the vMCP.
func (r *Rule) complete(f Finding, needs scope, root toolhive.Ref) Finding {
	f.Rule = r.ID
	f.Root = root
	if !strings.HasPrefix(f.Key, sharedPrefix) {
		f.Key = key(string(r.ID), f.Key)
	}
	f.Related = slices.DeleteFunc(f.Related, func(ref toolhive.Ref) bool { return ref == f.Place.Object })
	if needs == ownText && len(f.Related) == 0 {
		f.Cure = InPlace
	}
	return f
}

// RulesBehind returns the rules that could make findings with the keys of some, for Input.Only.
func RulesBehind(found []Finding) []ID {
	var ids []ID
	for i := range found {
		if strings.HasPrefix(found[i].Key, sharedPrefix) {
			return nil
		}
		ids = append(ids, found[i].Rule)
	}
	return slices.Compact(ids)
}
