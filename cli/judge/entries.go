package judge

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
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

// membersByServer is empty unless some entry names a workload that is not a backend.
func membersByServer(judgements []Judgement) map[member]bool {
	members := map[member]bool{}
	isUnknownWorkload := func(f policy.Weighed) bool { return f.Rule == policy.WorkloadUnknown }
	if !slices.ContainsFunc(judgements, func(j Judgement) bool { return slices.ContainsFunc(j.Findings, isUnknownWorkload) }) {
		return members
	}
	for _, j := range judgements {
		at := j.writtenAt()
		for _, b := range j.Backends {
			members[member{at, b.Name}] = at.File != ""
		}
	}
	return members
}

// withoutEntriesOfOtherVariants leaves out the warning about an entry in a shared
// base that only lets in a backend of some other overlay. Such an entry is no typo,
// and the base needs it under defaultToolVisibility: deny.
func (j *Judgement) withoutEntriesOfOtherVariants(members map[member]bool) []policy.Weighed {
	return slices.DeleteFunc(slices.Clone(j.Findings), func(f policy.Weighed) bool {
		if f.Rule != policy.WorkloadUnknown {
			return false
		}
		return slices.ContainsFunc(j.resolved.Entries, func(entry resolve.ToolsEntry) bool {
			isBare := len(entry.Filter) == 0 && len(entry.Overrides) == 0 && !entry.ExcludeAll
			return isBare && entry.Place.Child("workload").Path.Equal(f.Place.Path) && members[member{j.writtenAt(), entry.Workload}]
		})
	})
}
