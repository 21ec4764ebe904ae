package judge

import (
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
)

// A member is a backend of any vMCP that is built from the text at one position.
type member struct {
	server manifest.Position
	name   string
}

// writtenAt returns where the judged object's base is written, or the zero Position.
func (j *Judgement) writtenAt() manifest.Position {
	if d := j.Document(); d != nil {
		return d.Locate(nil)
	}
	return manifest.Position{}
}

// membersByServer returns a function that gathers the members when it is first called.
func membersByServer(judgements []Judgement) func() map[member]bool {
	return sync.OnceValue(func() map[member]bool {
		members := map[member]bool{}
		for _, j := range judgements {
			at := j.writtenAt()
			for _, b := range j.Backends {
				members[member{at, b.Name}] = at.File != ""
			}
		}
		return members
	})
}

// withoutEntriesOfOtherVariants leaves out the warning about an entry in a shared
// base that only lets in a backend of some other overlay. Such an entry is no typo,
// and the base needs it under defaultToolVisibility: deny.
func (j *Judgement) withoutEntriesOfOtherVariants(members func() map[member]bool) []policy.Weighed {
	// bare has the workload of each entry that does nothing but name it, by the path of that name.
	bare := map[string]string{}
	for _, entry := range j.resolved.Entries {
		if len(entry.Filter) == 0 && len(entry.Overrides) == 0 && !entry.ExcludeAll {
			bare[entry.Place.Child("workload").Path.String()] = entry.Workload
		}
	}
	return slices.DeleteFunc(slices.Clone(j.Findings), func(f policy.Weighed) bool {
		workload, isOfEntry := bare[f.Place.Path.String()]
		return isOfEntry && slices.Contains(f.Topics, finding.AbsentTopic(workload)) && members()[member{j.writtenAt(), workload}]
	})
}
