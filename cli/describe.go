package cli

import (
	"cmp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxSuggestedFixes bounds the findings for which SARIF gets edits, since each takes a parse of its file.
const maxSuggestedFixes = 1000

// A faultKey is equal for the findings that are one fault in one text, whichever overlays have it.
type faultKey struct {
	position manifest.Position
	// namespace and object are set only for an object that is in no file.
	namespace  string
	object     toolhive.Ref
	rule       policy.ID
	level      policy.Level
	field, key string
}

func (f *finding) faultKey() faultKey {
	key := faultKey{position: f.position, rule: f.Rule, level: f.Level, field: f.Place.Path.String(), key: f.Key}
	if f.document() == nil {
		key.namespace = f.view.Name
		key.object = f.Place.Object
	}
	// Two vMCPs may have different things to say of an object that they share.
	if f.Root != f.Place.Object {
		key.key += f.Text()
	}
	return key
}

// groupBy returns the findings that share a key, in the order of each key's first.
func groupBy[K comparable](findings []finding, keyOf func(*finding) K) [][]finding {
	var groups [][]finding
	positions := map[K]int{}
	for _, f := range findings {
		key := keyOf(&f)
		if _, seen := positions[key]; !seen {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], f)
	}
	return groups
}

// describe makes the report of a result, in which each thing is said once.
func (s *session) describe(result *checkResult, withFixes bool) *report.Check {
	check := &report.Check{Notes: result.notes, Fixed: result.fixed}
	for i := range result.judgements {
		j := &result.judgements[i]
		if assumed := report.ReleaseOf(j.Config.Release); !slices.Contains(check.Releases, assumed) {
			check.Releases = append(check.Releases, assumed)
		}
		if isServer(j.Config) {
			check.Servers = append(check.Servers, s.server(j))
		} else {
			check.Alone++
		}
	}

	findings, unlisted := s.joinUnlisted(result)
	faults := groupBy(findings, (*finding).faultKey)
	slices.SortStableFunc(faults, func(a, b []finding) int { return cmp.Compare(a[0].Level, b[0].Level) })
	templates := map[string]string{"": ""}
	for i, same := range faults {
		first := &same[0]
		described := describeFault(same)
		described.Backends = unlisted[first.Key]
		if _, found := templates[described.Template]; !found {
			templates[described.Template] = manifest.FindTemplate(described.Template)
		}
		described.Template = templates[described.Template]
		if result.fixed != nil {
			described.NotFixed = result.explainNotFixed(first)
		}
		if withFixes && i < maxSuggestedFixes {
			described.Fixes = suggestedFixes(same)
		}
		check.Add(described)
	}
	return check
}

// describeFault makes one finding of those that share a faultKey.
func describeFault(same []finding) report.Finding {
	first := &same[0]
	described := report.Finding{
		Rule: first.Rule, Level: first.Level, Namespace: first.view.Name, Kind: first.Place.Object.Kind, Name: first.Place.Object.Name,
		Field: first.Place.Path.String(), Position: first.position,
		Message: first.Message, Remedy: first.Remedy, Note: first.Note, Unverified: first.Unverified(),
	}
	if d := first.document(); d != nil {
		described.Field = d.Field(first.Place.Path).String()
		described.Template = d.Template()
		_, whyNot := certainEdits(same)
		described.Fixable = whyNot == "" && first.position.File != manifest.StdinName
	}
	for _, f := range same {
		if f.Root != f.Place.Object {
			described.UsedBy = slices.Concat(described.UsedBy, []string{f.Root.Name}, f.MoreRoots)
		}
		if f.view.variant.Name != "" {
			described.Variants = append(described.Variants, f.view.variant.Name)
		}
		if f.view.Name != first.view.Name || f.Place.Object != first.Place.Object {
			described.AlsoIn = append(described.AlsoIn, f.view.Name+"/"+f.Place.Object.Name)
		}
	}
	described.UsedBy = text.Distinct(described.UsedBy)
	described.Variants = text.Distinct(described.Variants)
	described.AlsoIn = text.Distinct(described.AlsoIn)
	return described
}

// suggestedFixes returns the changes to files that would end a fault. Unlike those of --fix, they have not been tried.
func suggestedFixes(same []finding) [][]manifest.FileChange {
	var choices [][]manifest.DocumentEdit
	if edits, whyNot := certainEdits(same); whyNot == "" {
		choices = append(choices, edits)
	} else if len(same) == 1 {
		for _, fix := range same[0].Fixes {
			choices = append(choices, same[0].inDocuments(fix))
		}
	}
	var fixes [][]manifest.FileChange
	for _, edits := range choices {
		changes := &manifest.Changes{}
		if changes.Apply(edits...) == nil && len(changes.Files()) > 0 {
			fixes = append(fixes, changes.Files())
		}
	}
	return fixes
}
