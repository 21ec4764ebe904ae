// visibility-ignored guards against a restriction that the author believes in
// and the vMCP never sees. It fails open: every tool is shown.

package policy

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

const (
	visibilityKey = "defaultToolVisibility"
	excludeAllKey = "excludeAllTools"
	wrongLevel    = "it is at the wrong level, where ToolHive does not read it"
	// firstWithVisibility is the ToolHive release whose CRDs first had the field.
	firstWithVisibility = "v0.42.1"
)

// strayKeys returns the keys that ToolHive will ignore in the vMCP and the objects it uses.
func (c *check) strayKeys() []crd.UnknownKey {
	if c.strays == nil {
		c.strays = []crd.UnknownKey{}
		for _, obj := range c.Config.Objects {
			c.strays = append(c.strays, c.Config.Namespace.Fields(obj.Manifest().Kind).UnknownKeys(obj)...)
		}
	}
	return c.strays
}

func visibilityIgnored(c *check) {
	for _, stray := range c.strayKeys() {
		restriction := ignoredRestriction(c, stray)
		if restriction == nil {
			continue
		}
		written := stray.Place.Path.Key
		f := Finding{Place: restriction.place, Key: stray.Address}
		var cause string
		switch right := canonicalKey(written); {
		case written == "tools":
			cause, f.Remedy = wrongLevel, fmt.Sprintf("Move it to %s.", toolhive.AggregationPath.Child(written))
		case right == "":
			cause, f.Remedy = "it stands under "+text.Quote(written)+", which ToolHive does not read", "Respell that key as aggregation."
			if parent := stray.Place.Path.Parent(); parent.String() != toolhive.ConfigPath.String() {
				f.Remedy = fmt.Sprintf("Move the section to %s.", toolhive.AggregationPath)
			}
		case !c.Config.Namespace.Fields(toolhive.KindVMCP).Knows(toolhive.AggregationPath.Child(right)):
			cause = "the installed VirtualMCPServer CRD has no " + right + ", and the API server prunes it"
			f.Remedy = fmt.Sprintf("Upgrade ToolHive and its CRDs to %s or later and set %s, or give every backend an entry in aggregation.tools.",
				firstWithVisibility, toolhive.AggregationPath.Child(right))
		case stray.Place.Path.Parent().String() == toolhive.AggregationPath.String():
			cause, f.Remedy = "ToolHive has no such field, and the API server prunes it", "Respell it as "+right+"."
		default:
			cause, f.Remedy = wrongLevel, fmt.Sprintf("Move it to %s.", toolhive.AggregationPath.Child(right))
		}
		f.Message = fmt.Sprintf("this restriction will not apply: %s. The vMCP would show the tools that it is meant to hide.", cause)
		c.report(f)
	}
}

// canonicalKey returns the visibility key that written stands for, or "".
func canonicalKey(written string) string {
	switch written = strings.NewReplacer("_", "", "-", "").Replace(written); {
	case text.Near(written, visibilityKey, 2) || text.Near(written, "defaultVisibility", 2):
		return visibilityKey
	case text.Near(written, excludeAllKey, 2) || written == "excludeAll":
		return excludeAllKey
	default:
		return ""
	}
}

// ignoredRestriction returns the value in a stray key that would hide tools, if
// it were read and the vMCP does not hide them already.
func ignoredRestriction(c *check, stray crd.UnknownKey) *value {
	if stray.Place.Object.Kind != toolhive.KindVMCP || c.Config.ExcludeAll {
		return nil
	}
	restricts := func(v *value) bool {
		switch canonicalKey(v.place.Path.Key) {
		case visibilityKey:
			return strings.EqualFold(v.text, string(toolhive.Deny)) && c.Config.Visibility != toolhive.Deny
		case excludeAllKey:
			return v.kind == 't'
		default:
			return false
		}
	}
	v := readValue(toolhive.JSON{Raw: stray.Value}, stray.Place)
	if restricts(v) {
		return v
	}
	switch {
	case stray.Place.Path.Key == "tools":
		return restrictingEntry(c, v)
	case !text.Near(stray.Place.Path.Key, "aggregation", 3):
		return nil
	}
	if i := slices.IndexFunc(v.children, func(child value) bool { return restricts(&child) }); i >= 0 {
		return &v.children[i]
	}
	return restrictingEntry(c, v.member("tools"))
}

// restrictingEntry returns the restriction in a stray list of entries, for a
// workload that is shown in full for want of it.
func restrictingEntry(c *check, entries *value) *value {
	if entries == nil || c.Config.Visibility == toolhive.Deny {
		return nil
	}
	listed := map[string]bool{}
	for _, entry := range c.Config.Entries {
		listed[entry.Workload] = true
	}
	for i := range entries.children {
		entry := &entries.children[i]
		if workload := entry.member("workload"); workload == nil || listed[workload.text] {
			continue
		}
		for _, setting := range []string{"excludeAll", "filter", "toolConfigRef"} {
			if v := entry.member(setting); v != nil && (v.kind == 't' || len(v.children) > 0) {
				return v
			}
		}
	}
	return nil
}
