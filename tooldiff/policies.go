package tooldiff

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// Policy is the type of a change to Cedar's policies, entities or claim names. It has no tool.
const Policy ChangeType = "policy"

// maxPolicyRunes bounds the text of a policy in a change.
const maxPolicyRunes = 10_000

// ComparePolicies returns the changes to what callers are authorized to do. Nil means that
// there are no policies. Their order, layout and comments are no change, and neither is where they are kept.
func ComparePolicies(before, after *authz.Policies) []Change {
	var changes []Change
	add := func(grade Grade, detail string) {
		changes = append(changes, Change{Type: Policy, Grade: grade, Detail: detail})
	}
	switch {
	case before == nil && after == nil:
	case before == nil:
		add(Breaking, "authorization is turned on, so callers get only what a policy permits")
	case after == nil:
		add(LessSafe, "authorization is turned off, so every caller gets every tool")
	case !isComparable(before) || !isComparable(after):
		if !sameUnreadPolicies(before, after) {
			add(LessSafe, "the policies may differ in any way, since those of one side could not be read")
		}
	default:
		// Any further permit can only let more in, and any further forbid can only keep more out.
		for _, p := range onlyIn(before, after) {
			add(gradeOf(p.Forbids), "removed "+text.Plain(p.Canonical, maxPolicyRunes))
		}
		for _, p := range onlyIn(after, before) {
			add(gradeOf(!p.Forbids), "added "+text.Plain(p.Canonical, maxPolicyRunes))
		}
		// Each of these can put a caller into a group, or take one out.
		if !before.SameEntities(after.Set) {
			add(LessSafe, "the entities differ")
		}
		compare := func(field, was, now string) {
			if was != now {
				add(LessSafe, fromTo(field, quoteIfSet(was), quoteIfSet(now)))
			}
		}
		compare("groupClaimName", before.GroupClaimName, after.GroupClaimName)
		compare("roleClaimName", before.RoleClaimName, after.RoleClaimName)
		compare("groupEntityType", before.GroupType(), after.GroupType())
	}
	return changes
}

func gradeOf(letsMoreIn bool) Grade {
	if letsMoreIn {
		return LessSafe
	}
	return Breaking
}

func isComparable(p *authz.Policies) bool { return p.Set != nil && p.OverLimit == "" }

func sameUnreadPolicies(before, after *authz.Policies) bool {
	if before.Set == nil || after.Set == nil {
		return before.Unread == after.Unread && reflect.DeepEqual(before.ConfigMap, after.ConfigMap)
	}
	return before.SameText(after.Set)
}

// onlyIn returns the policies of one that other lacks, each once, in the order of their text.
func onlyIn(one, other *authz.Policies) []*authz.Policy {
	lacking := map[string]*authz.Policy{}
	for _, p := range one.Statements {
		if !other.Has(p.Canonical) {
			lacking[p.Canonical] = p
		}
	}
	return slices.SortedFunc(maps.Values(lacking), func(a, b *authz.Policy) int { return strings.Compare(a.Canonical, b.Canonical) })
}
