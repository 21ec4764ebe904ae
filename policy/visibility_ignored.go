// visibility-ignored guards against a restriction that the author believes in
// and the vMCP never sees. It fails open: the tools are shown. This file covers
// the settings of the whole vMCP, and visibility_entry.go those of one backend.

package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/text"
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
	*value
	// cause is a clause that says why it is not read.
	cause, remedy string
	fixes         []Fix
	// choosesDefault is set if it was meant to decide what happens to backends with no entry.
	choosesDefault bool
}

func visibilityIgnored(facts *Facts) []Finding {
	if facts.Config.VMCP == nil || facts.Config.ExcludeAll {
		return nil
	}
	var r report
	visibility := facts.Config.In(toolhive.VisibilityPath)
	add := func(restriction *ignoredRestriction, key string, unread toolhive.Place) {
		f := Finding{
			Place: restriction.place, Key: key, Topics: []string{placeTopic(unread)},
			Message: fmt.Sprintf("this restriction will not apply: %s. The vMCP would show the tools that it is meant to hide.", restriction.cause),
			Remedy:  restriction.remedy, Fixes: restriction.fixes, Doubt: facts.doubtOfUnknownKey(toolhive.KindVMCP),
		}
		if restriction.choosesDefault {
			f.Topics = append(f.Topics, placeTopic(visibility))
		}
		r.add(f)
	}
	tooOld := facts.writtenVisibility() == toolhive.Deny && facts.Config.Visibility == ""
	if tooOld {
		add(misplacedSetting(facts, &value{place: visibility}), "release", visibility)
	}
	for _, unknown := range facts.unknownKeys() {
		if unknown.Place.Object.Kind != toolhive.KindVMCP || tooOld && unknown.Place.Path.Equal(visibility.Path) {
			continue
		}
		if restriction := restrictionUnder(facts, unknown); restriction != nil {
			add(restriction, unknown.Address, unknown.Place)
		}
	}
	return r.findings
}

// restrictionUnder returns the restriction that an unknown key holds, or nil.
// A restriction that the vMCP applies anyway does not count.
func restrictionUnder(facts *Facts, unknown crd.UnknownKey) *ignoredRestriction {
	v := readValue(toolhive.JSON{Raw: unknown.Value}, unknown.Place)
	if entry := facts.entryAt(unknown.Place.Path.Parent()); entry != nil {
		if restriction := restrictionInEntry(facts, entry, v); restriction != nil {
			return restriction
		}
	}
	switch {
	case hidesByDefault(facts, v):
		return misplacedSetting(facts, v)
	case v.key() == "tools":
		return misplacedEntries(facts, v)
	case text.Near(v.key(), "aggregation", 3):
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
func hidesByDefault(facts *Facts, v *value) bool {
	switch visibilityKeyFor(v.key()) {
	case visibilityKey:
		return strings.EqualFold(v.text, string(toolhive.Deny)) && facts.Config.Visibility != toolhive.Deny
	case excludeAllKey:
		return v.kind == jsontext.KindTrue
	default:
		return false
	}
}

func misplacedSetting(facts *Facts, v *value) *ignoredRestriction {
	right := toolhive.AggregationPath.Child(visibilityKeyFor(v.key()))
	restriction := &ignoredRestriction{value: v, choosesDefault: true}
	if lack := lacksVisibility(facts); lack != "" && right.Key == visibilityKey {
		restriction.cause = lack
		restriction.remedy = visibilityOnOldReleases()
		return restriction
	}
	restriction.cause = wrongLevel
	restriction.remedy = fmt.Sprintf("Move it to %s.", right)
	if v.place.Path.Parent().Equal(toolhive.AggregationPath) {
		restriction.cause = noSuchField
		restriction.remedy = "Respell it as " + right.Key + "."
	}
	// Inside a list, it may have been meant for that one item, and moving it would hide far more.
	if v.place.Path.InList() {
		restriction.remedy = fmt.Sprintf("To hide one backend's tools, use filter or excludeAll in its entry. If it is meant for the whole vMCP, move it to %s.", right)
		return restriction
	}
	restriction.fixes = facts.moveFix(v.place, right, true)
	return restriction
}

// visibilityOnOldReleases says what works where ToolHive has no default visibility.
func visibilityOnOldReleases() string {
	return fmt.Sprintf("Upgrade ToolHive and its CRDs to %s or later and set %s. Until then, give every backend an entry in aggregation.tools with a filter or excludeAll.",
		release.DefaultVisibility.Since(), toolhive.VisibilityPath)
}

func misplacedEntries(facts *Facts, entries *value) *ignoredRestriction {
	v := restrictionAmongEntries(facts, entries)
	if v == nil {
		return nil
	}
	right := toolhive.AggregationPath.Child("tools")
	return &ignoredRestriction{
		value: v, cause: wrongLevel, remedy: fmt.Sprintf("Move it to %s.", right),
		fixes: facts.moveFix(entries.place, right, true),
	}
}

func misplacedSection(facts *Facts, section *value) *ignoredRestriction {
	restriction := &ignoredRestriction{
		value:  restrictionAmongEntries(facts, section.member("tools")),
		cause:  "it stands under " + text.Quote(section.key()) + ", which ToolHive does not read",
		remedy: fmt.Sprintf("Move the section to %s.", toolhive.AggregationPath),
		fixes:  facts.moveFix(section.place, toolhive.AggregationPath, true),
	}
	if section.place.Path.Parent().Equal(toolhive.ConfigPath) {
		restriction.remedy = "Respell that key as aggregation."
	}
	if i := slices.IndexFunc(section.children, func(v value) bool { return hidesByDefault(facts, &v) }); i >= 0 {
		restriction.value = &section.children[i]
		restriction.choosesDefault = true
	}
	if restriction.value == nil {
		return nil
	}
	return restriction
}

// restrictionAmongEntries returns a restriction in a list of entries that ToolHive
// does not read, for a backend that is shown in full for want of it.
func restrictionAmongEntries(facts *Facts, entries *value) *value {
	if entries == nil || facts.Config.Visibility == toolhive.Deny {
		return nil
	}
	hasEntry := facts.workloadsWithEntries()
	for i := range entries.children {
		entry := &entries.children[i]
		if workload := entry.member("workload"); workload == nil || hasEntry[workload.text] {
			continue
		}
		for _, setting := range []string{"excludeAll", "filter", "toolConfigRef"} {
			if v := entry.member(setting); v != nil && (v.kind == jsontext.KindTrue || len(v.children) > 0) {
				return v
			}
		}
	}
	return nil
}

func (facts *Facts) workloadsWithEntries() map[string]bool {
	workloads := make(map[string]bool, len(facts.Config.Entries))
	for _, entry := range facts.Config.Entries {
		workloads[entry.Workload] = true
	}
	return workloads
}
