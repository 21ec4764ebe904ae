package judge

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// namingRules are those whose findings a placeholder in some other name or list can cause.
var namingRules = []policy.ID{
	policy.ToolCollision, policy.CompositeCollision, policy.StepUnresolved, policy.AnnotationHiddenStep,
	policy.WorkloadUnknown, policy.FilterUnmatched, policy.ToolShadowed, policy.ToolName,
}

// markPlaceholders notes on each finding the placeholders that may have caused it,
// and adds a finding for each field that could not be read because of one.
func (j *judgement) markPlaceholders(found []policy.Found) []policy.Found {
	if j.view.documents == nil {
		return found // In a cluster, ${VAR} is what it says.
	}
	j.unfilled = j.namingPlaceholders()
	for i := range found {
		if causes := j.causes(&found[i]); len(causes) > 0 && !found[i].Rule.Rule().NotChecked {
			found[i].Doubt = &finding.Doubt{Placeholders: causes}
		}
	}
	for _, d := range j.documents() {
		ref := toolhive.RefTo(d.Object)
		for _, path := range d.Blanks {
			found = append(found, policy.NotChecked(j.config.Root, finding.Finding{
				Place: toolhive.Place{Object: ref, Path: path},
				Doubt: &finding.Doubt{Placeholders: manifest.Placeholders(string(d.Value(path)))},
			}))
		}
	}
	return found
}

// documents returns the files' part of what shapes the configuration.
func (j *judgement) documents() []*manifest.Document {
	var documents []*manifest.Document
	for _, obj := range j.config.Objects {
		if d := j.view.documents[toolhive.RefTo(obj)]; d != nil {
			documents = append(documents, d)
		}
	}
	return documents
}

// causes returns the placeholders that a finding may rest on.
func (j *judgement) causes(f *policy.Found) []string {
	// Under priority and manual, a name does not tell which backend's hints apply.
	if j.unfilled != nil && (slices.Contains(namingRules, f.Rule) || f.Rule == policy.AnnotationContradiction && j.config.Strategy != toolhive.Prefix) {
		return j.unfilled
	}
	if causes := j.placeholdersInAccess(f); causes != nil {
		return causes
	}
	d := j.view.documents[f.Place.Object]
	if d == nil || !d.HasPlaceholders() {
		return nil
	}
	var causes []string
	for _, s := range f.Place.Path.Segments() {
		causes = append(causes, manifest.Placeholders(s.Key)...)
	}
	if f.Rule == policy.UnknownField || f.Rule == policy.VisibilityIgnored {
		return causes // the key is wrong, whatever its value
	}
	value := d.Value(f.Place.Path)
	for _, placeholder := range manifest.Placeholders(string(value)) {
		if value.Kind() == '"' || strings.Contains(f.Message, placeholder) && f.Rule != policy.AnnotationContradiction {
			causes = append(causes, placeholder)
		}
	}
	for _, blank := range d.Blanks {
		if at := f.Place.Path.String(); at == blank.String() || at == blank.Parent().String() && f.Rule == policy.InvalidConfig {
			causes = append(causes, manifest.Placeholders(string(d.Value(blank)))...)
		}
	}
	return text.Distinct(causes)
}

// namingPlaceholders returns those in whatever decides the backends, and their tools' names and visibility.
func (j *judgement) namingPlaceholders() []string {
	config := j.config
	words := append([]string{string(config.Strategy), config.PrefixFormat, string(config.Visibility)}, config.PriorityOrder...)
	addOverride := func(own string, override toolhive.Override) { words = append(words, own, override.Name) }
	for _, entry := range config.Entries {
		words = append(append(words, entry.Workload), entry.Filter...)
		for own, override := range entry.Overrides {
			addOverride(own, override.Override)
		}
	}
	for _, b := range config.Backends {
		words = append(words, b.Name)
		if b.ToolConfig != nil {
			words = append(words, b.ToolConfig.Spec.ToolsFilter...)
			for own, override := range b.ToolConfig.Spec.ToolsOverride {
				addOverride(own, override)
			}
		}
	}
	for _, missing := range config.Missing {
		if missing.Ref.Kind == toolhive.KindToolConfig {
			words = append(words, missing.Ref.Name)
		}
	}
	for _, d := range j.documents() {
		for _, blank := range d.Blanks {
			if d.Object.Manifest().Kind == toolhive.KindToolConfig || strings.HasPrefix(blank.String(), toolhive.AggregationPath.String()) {
				words = append(words, string(d.Value(blank)))
			}
		}
	}
	if v := config.VMCP; v != nil && !v.Standalone {
		for _, group := range j.view.groups() {
			// Once it is filled in, it may turn out to be the same one.
			if group != v.Group() {
				words = append(words, group, v.Group())
			}
		}
	}
	return text.Distinct(manifest.Placeholders(strings.Join(words, `"`)))
}
