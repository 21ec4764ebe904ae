package authz

// A stringSet is a set of strings that is quick to say no, as it must for nearly every tool's name.
// The zero value is empty.
type stringSet struct {
	members map[string]bool
	// lengths has the lengthBit of each member.
	lengths uint64
}

func lengthBit(s string) uint64 { return 1 << (len(s) % 64) }

func (set *stringSet) add(members ...string) {
	if set.members == nil {
		set.members = map[string]bool{}
	}
	for _, s := range members {
		set.members[s] = true
		set.lengths |= lengthBit(s)
	}
}

func (set *stringSet) has(s string) bool { return set.lengths&lengthBit(s) != 0 && set.members[s] }
