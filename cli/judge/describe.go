package judge

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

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

func (f *Finding) faultKey() faultKey {
	key := faultKey{position: f.Position, rule: f.Rule, level: f.Level, field: f.Place.Path.String(), key: f.Key}
	if f.Document() == nil {
		key.namespace = f.View.Name
		key.object = f.Place.Object
	}
	// Two vMCPs may have different things to say of an object that they share.
	if f.Root != f.Place.Object {
		key.key += f.Text()
	}
	return key
}

// GroupBy returns the findings that share a key, in the order of each key's first.
func GroupBy[K comparable](findings []Finding, keyOf func(*Finding) K) [][]Finding {
	var groups [][]Finding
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

// Report describes a result, and says each thing once. Annotate may add to each
// finding of the report. It is given the findings that this one stands for.
func (g *Judge) Report(result *Result, annotate func(described *report.Finding, same []Finding)) *report.Check {
	check := &report.Check{Notes: slices.Clone(result.Workspace.Notes)}
	for i := range result.Judgements {
		j := &result.Judgements[i]
		if assumed := report.ReleaseOf(j.Config.Release.Release); !slices.Contains(check.Releases, assumed) {
			check.Releases = append(check.Releases, assumed)
		}
		if j.IsServer() {
			server := g.Server(j)
			server.NotChecked = j.NotChecked()
			check.Servers = append(check.Servers, server)
		} else {
			check.Alone++
		}
	}

	findings, unlisted := g.joinUnlisted(result)
	faults := GroupBy(findings, (*Finding).faultKey)
	templates := map[string]string{"": ""}
	for _, same := range faults {
		first := &same[0]
		described := Describe(same)
		described.Remedy = strings.TrimSpace(described.Remedy + " " + first.Suggestion(result.Workspace.Run.Suggest))
		described.Backends = unlisted[first.Key]
		if _, found := templates[described.Template]; !found {
			templates[described.Template] = manifest.FindTemplate(described.Template)
		}
		described.Template = templates[described.Template]
		g.weighUnverified(&described, first)
		annotate(&described, same)
		check.Add(described)
	}
	g.addUnread(check, result.Workspace.Unread)
	check.Sort()
	return check
}

// Describe makes one finding of several that are the same fault in the same text.
func Describe(same []Finding) report.Finding {
	first := &same[0]
	described := report.Finding{
		Rule: first.Rule, Level: first.Level, Namespace: first.View.Name, Kind: first.Place.Object.Kind, Name: first.Place.Object.Name,
		Field: first.Place.Path.String(), Position: first.Position,
		Message: first.Message, Remedy: first.Remedy, Note: first.Note, Unverified: first.Unverified(),
	}
	if d := first.Document(); d != nil {
		described.Field = d.Field(first.Place.Path).String()
		described.Template = d.Template()
	}
	for _, f := range same {
		if f.Root != f.Place.Object {
			described.UsedBy = slices.Concat(described.UsedBy, []string{f.Root.Name}, f.MoreRoots)
		}
		if f.View.Variant.Name != "" {
			described.Variants = append(described.Variants, f.View.Variant.Name)
		}
		if f.View.Name != first.View.Name || f.Place.Object != first.Place.Object {
			described.AlsoIn = append(described.AlsoIn, f.View.Name+"/"+f.Place.Object.Name)
		}
	}
	described.UsedBy = text.Distinct(described.UsedBy)
	described.Variants = text.Distinct(described.Variants)
	described.AlsoIn = text.Distinct(described.AlsoIn)
	return described
}
