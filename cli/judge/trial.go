package judge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A trial judges a configuration again, with other text in the place of its placeholders.
type trial struct {
	*Judgement
	rerun func(*resolve.Config) []policy.Found
	// filled are the documents whose placeholders are replaced.
	filled []*manifest.Document
	// results are by the replacement that was tried.
	results map[string][]policy.Found
	// whenTrue are the results with true in one blank.
	whenTrue map[*toolhive.Path][]policy.Found
}

// newTrial fills in what shapes the tools, and any other object that takes part in a finding, such as a login's settings.
func newTrial(j *Judgement, found []policy.Found, rerun func(*resolve.Config) []policy.Found) *trial {
	filled := sets.New(j.documents()...)
	for _, f := range found {
		filled.Insert(j.View.Documents[f.Place.Object])
		for _, ref := range f.Related {
			filled.Insert(j.View.Documents[ref])
		}
	}
	return &trial{j, rerun, filled.Delete(nil).UnsortedList(), map[string][]policy.Found{}, map[*toolhive.Path][]policy.Found{}}
}

// changesWithSpelling reports whether a finding is another, or gone, once each placeholder is spelt otherwise.
func (t *trial) changesWithSpelling(f *policy.Found) bool {
	return !slices.ContainsFunc(t.with(ownText+"x"), func(other policy.Found) bool { return samePlace(f, &other) && other.Message == f.Message })
}

// endsOnceFilled reports whether a value is accepted with a word, or a number, for each placeholder.
func (t *trial) endsOnceFilled(f *policy.Found) bool {
	return lacks(t.with("x"), f) || lacks(t.with("1"), f)
}

// causesElsewhere returns the placeholders, in any field of a finding's objects, that could end it:
// a blank that may be true, and a lookalike where the rules would allow for ${NAME}.
func (t *trial) causesElsewhere(f *policy.Found) []string {
	var causes []string
	for _, ref := range append(slices.Clone(f.Related), f.Place.Object) {
		d := t.View.Documents[ref]
		if d == nil || !d.HasPlaceholders() {
			continue
		}
		if lacks(t.with("${x}"), f) {
			causes = append(causes, manifest.Lookalikes(string(d.Spec()))...)
		}
		for _, blank := range d.Blanks[:min(len(d.Blanks), maxBlanksTried)] {
			if lacks(t.withTrue(d, blank), f) {
				causes = append(causes, manifest.AllPlaceholders(string(d.Value(blank)))...)
			}
		}
	}
	return causes
}

// withTrue returns what is found once a blank is true. A blank that takes no Boolean stays as it is.
func (t *trial) withTrue(d *manifest.Document, blank *toolhive.Path) []policy.Found {
	if _, tried := t.whenTrue[blank]; !tried {
		edited := d.WithSpec(d.SpecWith(blank, "true"))
		if edited.Manifest().Malformed != nil {
			edited = d.Object
		}
		t.whenTrue[blank] = t.rerunWith(edited)
	}
	return t.whenTrue[blank]
}

func (t *trial) rerunWith(edited toolhive.Object) []policy.Found {
	return t.rerun(resolve.NewBatch(t.resolved.Namespace.With(edited)).Of(t.resolved.Root))
}

// lacks reports whether no finding has the rule and the place of f.
func lacks(found []policy.Found, f *policy.Found) bool {
	return !slices.ContainsFunc(found, func(other policy.Found) bool { return samePlace(f, &other) && other.Rule == f.Rule })
}

func samePlace(a, b *policy.Found) bool {
	return a.Place.Object == b.Place.Object && a.Place.Path.Equal(b.Place.Path)
}

// ownText stands, in a replacement, for the placeholder itself.
const ownText = "&"

// with returns what is found once each placeholder is replaced.
func (t *trial) with(replacement string) []policy.Found {
	if found, tried := t.results[replacement]; tried {
		return found
	}
	ns := t.resolved.Namespace
	for _, d := range t.filled {
		spec := string(d.Spec())
		var pairs []string
		for _, placeholder := range text.Distinct(manifest.AllPlaceholders(spec)) {
			pairs = append(pairs, placeholder, strings.ReplaceAll(replacement, ownText, placeholder))
		}
		if len(pairs) > 0 {
			ns = ns.With(d.WithSpec([]byte(strings.NewReplacer(pairs...).Replace(spec))))
		}
	}
	t.results[replacement] = t.rerun(resolve.NewBatch(ns).Of(t.resolved.Root))
	return t.results[replacement]
}

// maxBlanksTried bounds the trials of one document. Each further blank is taken to matter.
const maxBlanksTried = 10

// matters reports whether the findings depend on what is put in a blank: either Boolean, or a small or a large number.
func (t *trial) matters(d *manifest.Document, blank *toolhive.Path) bool {
	if slices.Index(d.Blanks, blank) >= maxBlanksTried {
		return true
	}
	changesFindings := func(value string) bool {
		edited := d.WithSpec(d.SpecWith(blank, value))
		return edited.Manifest().Malformed != nil || !slices.EqualFunc(
			t.with(ownText), t.rerunWith(edited),
			func(a, b policy.Found) bool { return samePlace(&a, &b) && a.Message == b.Message },
		)
	}
	return (changesFindings("true") || changesFindings("false")) && (changesFindings("1") || changesFindings("100"))
}
