// The part of invalid-config that passes texts through YAML. The operator writes the vMCP's
// configuration with a library that cannot read back all that it writes.

package deploy

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

var (
	// compositeInFile, overridesInFile and authzInFile are where the operator writes what it takes from other objects.
	compositeInFile = toolhive.ConfigPath.Child("compositeTools").At(0)
	overridesInFile = toolhive.AggregationPath.Child("tools").At(0).Child("overrides")
	authzInFile     = toolhive.ConfigPath.Child("incomingAuth").Child("authz")
)

func checkTexts(facts *facts.Facts, r *finding.Report) {
	if v := facts.Config.VMCP; v != nil && v.Standalone {
		return
	}
	c := textCheck{facts, r}
	for _, w := range facts.Workflows {
		c.checkWritten(w.Place, compositeInFile)
	}
	for _, entry := range facts.Config.Entries {
		for _, tool := range slices.Sorted(maps.Keys(entry.Overrides)) {
			override := entry.Overrides[tool]
			c.check(override.Description, override.Place.Child("description"), overridesInFile.Child(tool).Child("description"))
		}
	}
	if policies := facts.Policies; policies != nil && policies.Set != nil {
		for i, policy := range policies.Texts {
			c.check(policy, policies.At(i), authzInFile.Child("policies").At(0))
		}
		c.check(policies.Entities, policies.EntitiesAt, authzInFile.Child("entitiesJson"))
	}
}

type textCheck struct {
	facts *facts.Facts
	found *finding.Report
}

// checkWritten checks every text below a place, if its object has any of several lines.
func (c textCheck) checkWritten(place toolhive.Place, inFile *toolhive.Path) {
	if c.facts.Specs.HasLineBreak(place.Object) {
		c.checkValue(c.facts.Specs.At(place), inFile)
	}
}

func (c textCheck) checkValue(v *tree.Value, inFile *toolhive.Path) {
	if v == nil {
		return
	}
	c.check(v.Text, v.Place, inFile)
	for i := range v.Children {
		child := &v.Children[i]
		c.checkValue(child, inFile.Then(child.Place.Path.Segment))
	}
}

func (c textCheck) isIgnored(place toolhive.Place) bool {
	return slices.ContainsFunc(c.facts.Specs.UnknownKeys(), func(key crd.UnknownKey) bool {
		return key.Place.Object == place.Object && place.Path.IsWithin(key.Place.Path)
	})
}

func (c textCheck) check(written string, place toolhive.Place, inFile *toolhive.Path) {
	// The library gets only texts of several lines wrong.
	if !strings.Contains(written, "\n") || c.found.Full() || survivesYAML(written, inFile) || c.isIgnored(place) ||
		c.facts.Config.Release.Has(release.EveryTextIsWritten) {
		return
	}
	f := finding.PodExits.At(place, "the operator writes this text into YAML that cannot be read back, because of the white space at its start.",
		"Start it with a character that is no space, tab or line break.")
	if policies := c.facts.Policies; policies != nil && policies.ConfigMap != nil && place.Path.Equal(policies.ListAt.Path) {
		f.Related = []toolhive.Ref{policies.Holder}
	} else if trimmed := strings.TrimLeftFunc(written, unicode.IsSpace); trimmed != "" {
		f.Fixes = finding.PossibleFix(finding.Set(place, trimmed))
	}
	c.found.Add(f)
}

// survivesYAML writes a text at a path of a document, and reports whether that can be read.
func survivesYAML(text string, path *toolhive.Path) bool {
	var document any = text
	for ; path != nil; path = path.Parent() {
		if path.Index >= 0 {
			document = []any{document}
		} else {
			document = map[string]any{"key": document}
		}
	}
	written, err := yaml.Marshal(document)
	return err == nil && yaml.Unmarshal(written, new(any)) == nil
}
