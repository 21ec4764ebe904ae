// Placeholders such as ${NAME} are filled in on the way to the cluster, so a finding that one may cause is not proven.

package judge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// withPlaceholders casts doubt on each finding that a placeholder may have caused, and adds
// a finding for each field that could not be read because of one. It sets Unfilled.
// Rerun returns the findings of another configuration of the same backends.
func (j *Judgement) withPlaceholders(found []policy.Found, rerun func(*resolve.Config) []policy.Found) []policy.Found {
	if j.View.Documents == nil {
		return found // In a cluster, ${NAME} is what it says.
	}
	j.Unfilled = j.namingPlaceholders()
	trial := newTrial(j, found, rerun)
	for i := range found {
		causes := j.causes(&found[i], trial)
		if len(causes) == 0 && (found[i].Fatal || found[i].Widespread) {
			causes = trial.causesElsewhere(&found[i])
		}
		if len(causes) > 0 {
			found[i].Doubt = &finding.Doubt{Placeholders: text.Distinct(causes)}
		}
	}
	for _, d := range j.documents() {
		for _, path := range d.Blanks {
			if !crd.Bears(d.Object.Manifest().Kind, path) || !trial.matters(d, path) {
				continue
			}
			found = append(found, policy.NotChecked(j.resolved.Root, finding.Finding{
				Place: toolhive.Place{Object: toolhive.RefTo(d.Object), Path: path},
				Doubt: &finding.Doubt{Placeholders: manifest.AllPlaceholders(string(d.Value(path)))},
			}))
		}
	}
	return slices.DeleteFunc(found, j.restsOnUndefined)
}

// restsOnUndefined reports whether a finding says only that Flux's undefined variables are not filled in. Each has a finding of its own.
func (j *Judgement) restsOnUndefined(f policy.Found) bool {
	d := j.View.Documents[f.Place.Object]
	return f.Doubt != nil && len(f.Doubt.Placeholders) > 0 && d != nil && sets.New(d.Undefined...).HasAll(f.Doubt.Placeholders...)
}

// documents returns the files' part of what shapes the configuration.
func (j *Judgement) documents() []*manifest.Document {
	var documents []*manifest.Document
	for _, obj := range j.resolved.Objects {
		if d := j.View.Documents[toolhive.RefTo(obj)]; d != nil {
			documents = append(documents, d)
		}
	}
	return documents
}

// causes returns the placeholders that a finding may rest on.
func (j *Judgement) causes(f *policy.Found, trial *trial) []string {
	if f.Rule.Rule().NotChecked {
		return nil
	}
	if f.ReadsLists && j.Unfilled != nil {
		return j.Unfilled
	}
	var causes []string
	for _, ref := range f.Related {
		if d := j.View.Documents[ref]; d != nil && d.HasPlaceholders() {
			causes = append(causes, causesInRelated(f, d, trial)...)
		}
	}
	d := j.View.Documents[f.Place.Object]
	if d == nil || !d.HasPlaceholders() {
		return causes
	}
	for _, s := range f.Place.Path.Segments() {
		causes = append(causes, manifest.Placeholders(s.Key)...)
	}
	if f.Rule.Rule().JudgesKeys {
		return causes
	}
	value := d.Value(f.Place.Path)
	isText := value.Kind() == '"'
	// A finding about a whole section rests on a placeholder in it only if another spelling changes the finding.
	if within := manifest.Placeholders(string(value)); within != nil && (isText || trial.changesWithSpelling(f)) {
		causes = append(causes, within...)
	}
	for _, lookalike := range manifest.Lookalikes(string(value)) {
		// No trial can guess the name of a tool.
		if isText && f.ReadsLists || isWholeValue(f, value, lookalike) || trial.endsOnceFilled(f) {
			causes = append(causes, lookalike)
		}
	}
	for _, blank := range d.Blanks {
		// A field that was left blank makes its section look incomplete.
		if f.Fatal && f.Place.Path.Equal(blank.Parent()) {
			causes = append(causes, manifest.AllPlaceholders(string(d.Value(blank)))...)
		}
	}
	return causes
}

// causesInRelated returns the placeholders of another object that a finding may rest on.
func causesInRelated(f *policy.Found, d *manifest.Document, trial *trial) []string {
	written := string(d.JSON())
	sure := manifest.Placeholders(written)
	// No place or message can point into the text of a ConfigMap.
	if d.Object.Manifest().Kind == toolhive.KindConfigMap {
		return sure
	}
	isQuoted := func(placeholder string) bool { return strings.Contains(f.Message, placeholder) }
	causes := slices.DeleteFunc(sure, func(placeholder string) bool { return !isQuoted(placeholder) })
	for _, lookalike := range manifest.Lookalikes(written) {
		if isWholeValue(f, nil, lookalike) || isQuoted(lookalike) && trial.endsOnceFilled(f) {
			causes = append(causes, lookalike)
		}
	}
	return causes
}

// isWholeValue reports whether a placeholder is all of the value at fault, or of one that the finding quotes.
func isWholeValue(f *policy.Found, value []byte, placeholder string) bool {
	return string(value) == text.Quote(placeholder) || strings.Contains(f.Message, text.Quote(placeholder))
}

// namingPlaceholders returns those in whatever decides the backends, and their tools' names and visibility.
func (j *Judgement) namingPlaceholders() []string {
	config := j.resolved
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
		for _, group := range j.View.Groups() {
			// Once it is filled in, it may turn out to be the same one.
			if group != v.Group() {
				words = append(words, group, v.Group())
			}
		}
	}
	return text.Distinct(manifest.AllPlaceholders(strings.Join(words, `"`)))
}
