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
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

const (
	visibilityKey = "defaultToolVisibility"
	excludeAllKey = "excludeAllTools"

	wrongLevel  = "it is at the wrong level, where ToolHive does not read it"
	noSuchField = "ToolHive has no such field, and the API server prunes it"
)

// An ignoredRestriction is a value that would hide tools if ToolHive read it.
type ignoredRestriction struct {
	*tree.Value
	// cause is a clause that says why it is not read.
	cause, remedy string
	fixes         []finding.Fix
	// choosesDefault is set if it was meant to decide what happens to backends with no entry.
	choosesDefault bool
}

// Ignored is the rule visibility-ignored. It guards against a restriction that the author believes in
// and the vMCP never sees. It fails open: the tools are shown. This file covers the settings of the
// whole vMCP, and visibility_entry.go those of one backend.
func Ignored(facts *facts.Facts) []finding.Finding {
	if facts.Config.VMCP == nil || facts.Config.ExcludeAll {
		return nil
	}
	var r finding.Report
	visibility := facts.Config.In(toolhive.VisibilityPath)
	add := func(restriction *ignoredRestriction, key string, unread toolhive.Place) {
		f := finding.Finding{
			Place: restriction.Place, Key: key, Topics: []string{finding.PlaceTopic(unread)},
			Message: fmt.Sprintf("this restriction will not apply: %s. The vMCP would show the tools that it is meant to hide.", restriction.cause),
			Remedy:  restriction.remedy, Fixes: restriction.fixes, Doubt: facts.DoubtOfUnknownKey(toolhive.KindVMCP),
		}
		if restriction.choosesDefault {
			f.Topics = append(f.Topics, finding.PlaceTopic(visibility))
		}
		r.Add(f)
	}
	tooOld := writtenVisibility(facts) == toolhive.Deny && facts.Config.Visibility == ""
	if tooOld {
		add(misplacedSetting(facts, &tree.Value{Place: visibility}), "release", visibility)
	}
	for _, unknown := range facts.Specs.UnknownKeys() {
		if unknown.Place.Object.Kind != toolhive.KindVMCP || tooOld && unknown.Place.Path.Equal(visibility.Path) {
			continue
		}
		if restriction := restrictionUnder(facts, unknown); restriction != nil {
			add(restriction, unknown.Address, unknown.Place)
		}
	}
	return r.Findings()
}

// restrictionUnder returns the restriction that an unknown key holds, or nil.
// A restriction that the vMCP applies anyway does not count.
func restrictionUnder(facts *facts.Facts, unknown crd.UnknownKey) *ignoredRestriction {
	v := tree.Read(toolhive.JSON{Raw: unknown.Value}, unknown.Place)
	if entry := entryAt(facts, unknown.Place.Path.Parent()); entry != nil {
		if restriction := restrictionInEntry(facts, entry, v); restriction != nil {
			return restriction
		}
	}
	switch {
	case hidesByDefault(facts, v):
		return misplacedSetting(facts, v)
	case v.Key() == "tools":
		return misplacedEntries(facts, v)
	case text.Near(v.Key(), "aggregation", 3):
		return misplacedSection(facts, v)
	default:
		return nil
	}
}

// visibilityKeyFor returns the visibility setting that a key stands for, or "".
func visibilityKeyFor(written string) string {
	written = withoutSeparators(written)
	switch {
	case text.Near(written, visibilityKey, 2) || text.Near(written, "defaultVisibility", 2):
		return visibilityKey
	case text.Near(written, excludeAllKey, 2) || written == "excludeAll":
		return excludeAllKey
	default:
		return ""
	}
}

func withoutSeparators(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", "")
}

// hidesByDefault reports whether v is a setting for the whole vMCP that would hide further tools.
func hidesByDefault(facts *facts.Facts, v *tree.Value) bool {
	switch visibilityKeyFor(v.Key()) {
	case visibilityKey:
		return strings.EqualFold(v.Text, string(toolhive.Deny)) && facts.Config.Visibility != toolhive.Deny
	case excludeAllKey:
		return v.Kind == jsontext.KindTrue
	default:
		return false
	}
}

func misplacedSetting(facts *facts.Facts, v *tree.Value) *ignoredRestriction {
	right := toolhive.AggregationPath.Child(visibilityKeyFor(v.Key()))
	restriction := &ignoredRestriction{Value: v, choosesDefault: true}
	if lack := lacksVisibility(facts); lack != "" && right.Key == visibilityKey {
		restriction.cause = lack
		restriction.remedy = visibilityOnOldReleases()
		return restriction
	}
	restriction.cause = wrongLevel
	restriction.remedy = fmt.Sprintf("Move it to %s.", right)
	if v.Place.Path.Parent().Equal(toolhive.AggregationPath) {
		restriction.cause = noSuchField
		restriction.remedy = "Respell it as " + right.Key + "."
	}
	// Inside a list, it may have been meant for that one item, and moving it would hide far more.
	if v.Place.Path.InList() {
		restriction.remedy = fmt.Sprintf("To hide one backend's tools, use filter or excludeAll in its entry. If it is meant for the whole vMCP, move it to %s.", right)
		return restriction
	}
	restriction.fixes = facts.Specs.MoveFix(v.Place, right, finding.SameName(v.Key(), right.Key))
	return restriction
}

// visibilityOnOldReleases says what works where ToolHive has no default visibility.
func visibilityOnOldReleases() string {
	return fmt.Sprintf("Upgrade ToolHive and its CRDs to %s or later and set %s. Until then, give every backend an entry in aggregation.tools with a filter or excludeAll.",
		release.DefaultVisibility.Since(), toolhive.VisibilityPath)
}

func misplacedEntries(facts *facts.Facts, entries *tree.Value) *ignoredRestriction {
	v := restrictionAmongEntries(facts, entries)
	if v == nil {
		return nil
	}
	right := toolhive.AggregationPath.Child("tools")
	return &ignoredRestriction{
		Value: v, cause: wrongLevel, remedy: fmt.Sprintf("Move it to %s.", right),
		fixes: facts.Specs.MoveFix(entries.Place, right, true),
	}
}

func misplacedSection(facts *facts.Facts, section *tree.Value) *ignoredRestriction {
	restriction := &ignoredRestriction{
		Value:  restrictionAmongEntries(facts, section.Member("tools")),
		cause:  "it stands under " + text.Quote(section.Key()) + ", which ToolHive does not read",
		remedy: fmt.Sprintf("Move the section to %s.", toolhive.AggregationPath),
		fixes:  facts.Specs.MoveFix(section.Place, toolhive.AggregationPath, finding.SameName(section.Key(), toolhive.AggregationPath.Key)),
	}
	if section.Place.Path.Parent().Equal(toolhive.ConfigPath) {
		restriction.remedy = "Respell that key as aggregation."
	}
	if i := slices.IndexFunc(section.Children, func(v tree.Value) bool { return hidesByDefault(facts, &v) }); i >= 0 {
		restriction.Value = &section.Children[i]
		restriction.choosesDefault = true
	}
	if restriction.Value == nil {
		return nil
	}
	return restriction
}

// restrictionAmongEntries returns a restriction in a list of entries that ToolHive
// does not read, for a backend that is shown in full for want of it.
func restrictionAmongEntries(facts *facts.Facts, entries *tree.Value) *tree.Value {
	if entries == nil || facts.Config.Visibility == toolhive.Deny {
		return nil
	}
	for i := range entries.Children {
		entry := &entries.Children[i]
		if workload := entry.Member("workload"); workload == nil || facts.Group.HasEntry(workload.Text) {
			continue
		}
		for _, setting := range []string{"excludeAll", "filter", "toolConfigRef"} {
			if v := entry.Member(setting); v != nil && (v.Kind == jsontext.KindTrue || len(v.Children) > 0) {
				return v
			}
		}
	}
	return nil
}
