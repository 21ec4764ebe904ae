package judge

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A judgement is what the search for placeholders reads of a Judgement, and what it finds.
type judgement struct {
	view     placeholderView
	config   *resolve.Config
	unfilled []string
}

type placeholderView struct {
	documents map[toolhive.Ref]*manifest.Document
	groups    func() []string
}

// withPlaceholders sets Unfilled, and marks the findings that a placeholder may have caused.
func (j *Judgement) withPlaceholders(found []policy.Found) []policy.Found {
	search := &judgement{view: placeholderView{j.View.Documents, j.View.Groups}, config: j.resolved}
	found = search.markPlaceholders(found)
	j.Unfilled = search.unfilled
	return found
}

// placeholdersInAccess returns those that a finding about policies or rate limits may rest on, outside its own field.
func (j *judgement) placeholdersInAccess(f *policy.Found) []string {
	aboutNames := f.Rule == policy.PolicyUnmatched || f.Rule == policy.PolicyBypass || f.Rule == policy.RestrictionIgnored && len(f.Parts) > 0
	if aboutNames && j.unfilled != nil {
		return j.unfilled
	}
	i := slices.IndexFunc(f.Related, func(ref toolhive.Ref) bool { return ref.Kind == toolhive.KindConfigMap })
	if i < 0 {
		return nil
	}
	if d := j.view.documents[f.Related[i]]; d != nil && d.HasPlaceholders() {
		return text.Distinct(manifest.Placeholders(string(d.JSON())))
	}
	return nil
}
