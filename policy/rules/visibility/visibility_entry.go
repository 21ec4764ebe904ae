// The part of visibility-ignored that reads the unknown keys of an entry of aggregation.tools.

package visibility

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// The words by which people name a list of tools to keep, or to hide.
var (
	keepingWords = []string{"", "filter", "filtered", "include", "included", "allow", "allowed", "only", "white", "enabled", "expose", "show"}
	hidingWords  = []string{"exclude", "excluded", "deny", "denied", "block", "blocked", "black", "hide", "hidden", "disable", "disabled", "disallowed", "except"}
)

// usesWord reports whether a key is one of words, with "tools", "list" or "all" around it or not.
func usesWord(key string, words []string) bool {
	stem := strings.ToLower(withoutSeparators(key))
	stem = strings.TrimPrefix(strings.TrimPrefix(stem, "tools"), "tool")
	for _, suffix := range []string{"s", "tool", "list", "all"} {
		stem = strings.TrimSuffix(stem, suffix)
	}
	return slices.ContainsFunc(words, func(word string) bool { return text.Near(stem, word, len(word)/6) })
}

// entryAt returns the entry of aggregation.tools at a path, or nil if the path leads elsewhere.
func entryAt(facts *facts.Facts, path *toolhive.Path) *resolve.ToolsEntry {
	entries := facts.Config.Entries
	if path.Index < 0 || path.Index >= len(entries) || !path.Equal(entries[path.Index].Place.Path) {
		return nil
	}
	return &entries[path.Index]
}

// restrictionInEntry returns the restriction that an unknown key of an entry plainly is, or nil.
func restrictionInEntry(facts *facts.Facts, entry *resolve.ToolsEntry, v *tree.Value) *ignoredRestriction {
	respell := func(right string) *ignoredRestriction {
		return &ignoredRestriction{
			Value: v, cause: noSuchField, remedy: "Respell it as " + right + ".",
			fixes: facts.Specs.MoveFix(v.Place, entry.Place.Path.Child(right), finding.SameName(v.Key(), right)),
		}
	}
	isList := v.Kind == jsontext.KindBeginArray && len(v.Children) > 0
	hides := usesWord(v.Key(), hidingWords) || visibilityKeyFor(v.Key()) == excludeAllKey
	switch {
	case entry.ExcludeAll:
		return nil
	case hides && v.Kind == jsontext.KindTrue:
		return respell("excludeAll")
	case hides && isList:
		return denyList(facts, entry, v)
	case isList && len(entry.Filter) == 0 && usesWord(v.Key(), keepingWords):
		return respell("filter")
	default:
		return nil
	}
}

// denyList explains a list of tools to hide, and offers the filter that does its job.
func denyList(facts *facts.Facts, entry *resolve.ToolsEntry, list *tree.Value) *ignoredRestriction {
	unwanted := map[string]bool{}
	for _, item := range list.Children {
		unwanted[item.Text] = true
	}
	if len(entry.Filter) > 0 && !slices.ContainsFunc(entry.Filter, func(name string) bool { return unwanted[name] }) {
		return nil
	}
	restriction := &ignoredRestriction{
		Value: list, cause: "ToolHive has no list of tools to hide, and the API server prunes this one",
		remedy: "Replace it with a filter that names the tools to keep.",
	}
	b := facts.Backend(entry.Workload)
	if b == nil || !b.Catalog.Whole() {
		return restriction
	}
	var kept []string
	for t := range b.All {
		if t.Visible() && !unwanted[t.Renamed] && !unwanted[t.Listed.Name] && !unwanted[t.Name] {
			kept = append(kept, t.Renamed)
		}
	}
	if len(kept) == 0 {
		restriction.remedy = "Replace it with excludeAll: true."
		restriction.fixes = finding.CertainFix(finding.Remove(list.Place), finding.Set(entry.Place.Child("excludeAll"), true))
		return restriction
	}
	restriction.remedy = fmt.Sprintf("Replace it with a filter that names the tools to keep: filter: %s.", text.FlowList(kept))
	restriction.fixes = finding.CertainFix(finding.Remove(list.Place), finding.Set(entry.Place.Child("filter"), kept))
	return restriction
}
