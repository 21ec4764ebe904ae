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
	for _, rule := range rules {
		if facts.only != nil && !slices.Contains(facts.only, rule.ID) {
			continue
		}
		if settings.level(rule.ID) == Off && rule.ID != InvalidConfig && rule.ID != Unverified {
			continue
		}
		found = rule.run(check{rule.needs, rule.check}, facts, found)
		for _, c := range rule.also {
			found = rule.run(c, facts, found)
		}
	}
	return found
}

// run adds the findings of one of the rule's checks to found.
func (r *Rule) run(c check, facts *Facts, found []Finding) []Finding {
	if c.needs > facts.scope {
		return found
	}
	more := c.run(facts)
	for i := range more {
		r.complete(&more[i], c.needs, facts.Config.Root)
	}
	if len(found) == 0 {
		return more
	}
	return append(found, more...)
}

// complete fills in what follows from the rule and the vMCP.
func (r *Rule) complete(f *Finding, needs scope, root toolhive.Ref) {
	f.Rule = r.ID
	f.Root = root
	if !r.sharesKeys || !strings.HasPrefix(f.Key, sharedPrefix) {
		f.Key = key(string(r.ID), f.Key)
	}
	f.Related = slices.DeleteFunc(f.Related, func(ref toolhive.Ref) bool { return ref == f.Place.Object })
	if needs == ownText && len(f.Related) == 0 {
		f.Cure = InPlace
	}
}

// RulesBehind returns the rules that could make findings with the keys of some, for Input.Only.
func RulesBehind(found []Finding) []ID {
	var ids []ID
	for i := range found {
		ids = append(ids, found[i].Rule)
	}
	ids = slices.Compact(ids)
	if !slices.ContainsFunc(ids, func(id ID) bool { return id.rule().sharesKeys }) {
		return ids
	}
	for i := range rules {
		if rules[i].sharesKeys {
			ids = append(ids, rules[i].ID)
		}
	}
	return ids
}
