package hints

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// AnnotationContradiction is the rule annotation-contradiction. It guards against a composite that
// claims to be safer than the tools it calls. The runtime drops it, with one log line.
func AnnotationContradiction(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, c := range findClaims(facts) {
		steps, doubt := stepsWhere(facts, c, func(t *surface.Tool) bool { return !t.Claims(c.aspect) })
		if len(steps) == 0 {
			continue
		}
		evidence := describeSteps(steps, func(t *surface.Tool) string { return declaration(t, c.aspect) })
		f := finding.Finding{
			Place: c.place(), Key: c.key(), Doubt: doubt,
			Message: fmt.Sprintf("%s, but %s. The vMCP would drop %s.", c, evidence, text.Quote(c.Name)),
			Remedy:  fmt.Sprintf("Remove the hint, or the %s.", text.Agree(len(steps), "step", "steps")),
			Fixes:   finding.PossibleFix(finding.Remove(c.place())),
		}
		declared := slices.ContainsFunc(steps, func(s toolStep) bool { return s.tool.Get(c.aspect) != catalog.Unset })
		if !declared {
			entries := safeOverrides(steps, c.aspect)
			f.Remedy = fmt.Sprintf("Remove the hint or, if you know %s to be %s, say so in aggregation.tools: %s.",
				text.Agree(len(steps), "the tool", "the tools"), c.aspect.Claim(), spellSafeOverrides(entries, c.aspect))
			f.Fixes = append(f.Fixes, finding.PossibleFix(finding.AddOverrides(facts.Surface, entries)...)...)
		}
		r.Add(f)
	}
	return r.Findings()
}

// safeOverrides returns the entries of aggregation.tools that give the steps' tools a safe hint.
func safeOverrides(steps []toolStep, aspect catalog.Aspect) []finding.NewEntry {
	var entries []finding.NewEntry
	for _, s := range steps {
		entries = finding.WithOverride(entries, s.tool, func(o *finding.NewOverride) { *o.Annotations.At(aspect) = aspect.Safe() })
	}
	return entries
}

// spellSafeOverrides writes the first few of safeOverrides as YAML.
func spellSafeOverrides(entries []finding.NewEntry, aspect catalog.Aspect) string {
	var spelt []string
	room := text.Room(finding.MaxSpeltOut)
	for _, entry := range entries {
		var overrides []string
		tools := slices.Sorted(maps.Keys(entry.Overrides))
		for _, tool := range tools[:min(len(tools), room)] {
			name := text.Quote(entry.Overrides[tool].Name)
			overrides = append(overrides, fmt.Sprintf("%s: {name: %s, annotations: {%s: %s}}", text.Quote(tool), name, aspect, aspect.Safe()))
		}
		room -= len(overrides)
		if len(overrides) > 0 {
			spelt = append(spelt, fmt.Sprintf("{workload: %s, overrides: {%s}}", text.Quote(entry.Workload), strings.Join(overrides, ", ")))
		}
	}
	return strings.Join(spelt, ", ")
}

// declaration says what a tool declares in place of the safe value.
func declaration(t *surface.Tool, aspect catalog.Aspect) string {
	switch value := t.Get(aspect); {
	case value != t.Listed.Get(aspect):
		return fmt.Sprintf("has %s: %s from an override", aspect, value)
	case value != catalog.Unset:
		return fmt.Sprintf("declares %s: %s", aspect, value)
	case aspect == catalog.Destructive && t.Claims(catalog.ReadOnly):
		return "declares nothing for destructiveHint, and the vMCP takes that as true even for a read-only tool"
	default:
		return fmt.Sprintf("declares nothing for %s, and the vMCP takes that as %s", aspect, aspect.Cautious())
	}
}
