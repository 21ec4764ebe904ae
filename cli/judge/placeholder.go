// Placeholders such as ${NAME} are filled in on the way to the cluster, so a finding that one may cause is not proven.

package judge

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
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
	respelt := sync.OnceValue(func() sets.Set[statement] { return statementsOf(rerun(j.respelt())) })
	for i := range found {
		if causes := j.causes(&found[i], respelt); len(causes) > 0 {
			found[i].Doubt = &finding.Doubt{Placeholders: text.Distinct(causes)}
		}
	}
	for _, d := range j.documents() {
		for _, path := range d.Blanks {
			found = append(found, policy.NotChecked(j.resolved.Root, finding.Finding{
				Place: toolhive.Place{Object: toolhive.RefTo(d.Object), Path: path},
				Doubt: &finding.Doubt{Placeholders: manifest.Placeholders(string(d.Value(path)))},
			}))
		}
	}
	return found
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

// causes returns the placeholders that a finding may rest on. Respelt returns what is found once they are all spelt otherwise.
func (j *Judgement) causes(f *policy.Found, respelt func() sets.Set[statement]) []string {
	if f.Rule.Rule().NotChecked {
		return nil
	}
	if f.ReadsLists && j.Unfilled != nil {
		return j.Unfilled
	}
	for _, ref := range f.Related {
		// A place cannot point into the text of a ConfigMap.
		if d := j.View.Documents[ref]; ref.Kind == toolhive.KindConfigMap && d != nil && d.HasPlaceholders() {
			return manifest.Placeholders(string(d.JSON()))
		}
	}
	d := j.View.Documents[f.Place.Object]
	if d == nil || !d.HasPlaceholders() {
		return nil
	}
	var causes []string
	for _, s := range f.Place.Path.Segments() {
		causes = append(causes, manifest.Placeholders(s.Key)...)
	}
	if f.Rule.Rule().JudgesKeys {
		return causes
	}
	value := d.Value(f.Place.Path)
	// A finding about a whole section rests on a placeholder in it only if another spelling changes the finding.
	if within := manifest.Placeholders(string(value)); within != nil && (value.Kind() == '"' || !respelt().Has(statementOf(f))) {
		causes = append(causes, within...)
	}
	for _, blank := range d.Blanks {
		// A field that was left blank makes its section look incomplete.
		if f.Fatal && f.Place.Path.Equal(blank.Parent()) {
			causes = append(causes, manifest.Placeholders(string(d.Value(blank)))...)
		}
	}
	return causes
}

// A statement is what a finding says, and where.
type statement struct{ place, message string }

func statementOf(f *policy.Found) statement { return statement{f.Place.SeenFrom(f.Root), f.Message} }

func statementsOf(found []policy.Found) sets.Set[statement] {
	statements := sets.New[statement]()
	for i := range found {
		statements.Insert(statementOf(&found[i]))
	}
	return statements
}

// respelt returns the configuration with each placeholder spelt otherwise.
func (j *Judgement) respelt() *resolve.Config {
	ns := j.resolved.Namespace
	for _, d := range j.documents() {
		spec := string(d.Object.Manifest().Spec())
		var pairs []string
		for _, placeholder := range text.Distinct(manifest.Placeholders(spec)) {
			pairs = append(pairs, placeholder, placeholder+"x")
		}
		if len(pairs) > 0 {
			ns = ns.With(toolhive.WithSpec(d.Object, []byte(strings.NewReplacer(pairs...).Replace(spec))))
		}
	}
	return resolve.NewBatch(ns).Of(j.resolved.Root)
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
	return text.Distinct(manifest.Placeholders(strings.Join(words, `"`)))
}
