package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// maxFindingEvents bounds the Events of one reason from one audit.
const maxFindingEvents = 10

type event struct{ eventType, reason, note string }

// noted is as much of a finding as Events and gauges need.
type noted struct {
	rule      policy.ID
	level     policy.Level
	key, line string
}

func note(report engine.Report) []noted {
	notes := make([]noted, len(report.Findings))
	for i, f := range report.Findings {
		notes[i] = noted{f.Rule, f.Level, f.Key, text.Cut(f.SeenFrom(f.Root), 1000)}
	}
	return notes
}

// servedTools holds the tools that clients can call, by the backend that they come
// from; composites are under "". Each list is packed into a string, which the
// vMCPs that serve the same tools share. A backend that was never listed is absent.
type servedTools map[string]unique.Handle[string]

// toolsOf packs what the vMCP serves. What cannot be seen now is taken to be unchanged.
func toolsOf(report engine.Report, former *result) servedTools {
	packed := map[string][]byte{"": nil}
	for _, m := range report.Backends {
		packed[m.Name] = nil
	}
	for _, t := range report.Reachable() {
		origin := ""
		if t.Tool != nil {
			origin = t.Tool.Backend.Name
		}
		hints := 0
		for _, aspect := range catalog.Aspects {
			hints = hints*3 + int(t.Hints.Get(aspect))
		}
		packed[origin] = append(append(append(packed[origin], strings.ReplaceAll(t.Name, "\n", " ")...), byte('!'+hints)), '\n')
	}
	tools := make(servedTools, len(packed))
	for origin, list := range packed {
		tools[origin] = unique.Make(string(list))
	}
	keep := func(origin string) {
		if delete(tools, origin); former != nil && former.tools[origin] != (unique.Handle[string]{}) {
			tools[origin] = former.tools[origin]
		}
	}
	for _, m := range report.Backends {
		if !m.Catalog.Known() {
			keep(m.Name)
		}
	}
	if slices.ContainsFunc(report.Composites, awaitsBackend) {
		keep("")
	}
	return tools
}

func awaitsBackend(c *surface.Composite) bool {
	return slices.ContainsFunc(c.Calls, func(call surface.Call) bool { return len(call.Suppliers) > 0 })
}

// unpack returns the hints of each tool whose origin differs between the two.
func (s servedTools) unpack(other servedTools) map[string]catalog.Hints {
	tools := map[string]catalog.Hints{}
	for origin, list := range s {
		if other[origin] == list {
			continue
		}
		for line := range strings.Lines(list.Value()) {
			var hints catalog.Hints
			code := line[len(line)-2] - '!'
			for _, aspect := range slices.Backward(catalog.Aspects[:]) {
				*hints.At(aspect), code = catalog.Hint(code%3), code/3
			}
			tools[line[:len(line)-2]] = hints
		}
	}
	return tools
}

// eventsBetween tells what has changed. Former is nil at the first audit of a vMCP.
func eventsBetween(former, next *result) []event {
	if former == nil {
		return findingEvents(next.findings, nil, corev1.EventTypeWarning, "FindingAppeared", "")
	}
	return slices.Concat(
		findingEvents(next.findings, former.findings, corev1.EventTypeWarning, "FindingAppeared", ""),
		findingEvents(former.findings, next.findings, corev1.EventTypeNormal, "FindingCleared", "No longer so: "),
		toolEvents(former.tools, next.tools))
}

// findingEvents tells of the findings that are not among except.
func findingEvents(findings, except []noted, eventType, reason, prefix string) []event {
	known := map[noted]bool{}
	for _, f := range except {
		f.line = ""
		known[f] = true
	}
	var events []event
	for _, f := range findings {
		if !known[noted{rule: f.rule, level: f.level, key: f.key}] {
			events = append(events, event{eventType, reason, prefix + f.line})
		}
	}
	if rest := len(events) - maxFindingEvents; rest > 0 {
		events = append(events[:maxFindingEvents], event{eventType, reason, fmt.Sprintf("%sand %s.", prefix, text.Count(rest, "more finding"))})
	}
	return events
}

func toolEvents(former, next servedTools) []event {
	was, now := former.unpack(next), next.unpack(former)
	var added, removed, changed []string
	for _, name := range slices.Sorted(maps.Keys(now)) {
		hints, existed := was[name]
		if !existed {
			added = append(added, name)
		}
		for _, aspect := range catalog.Aspects {
			if from, to := hints.Get(aspect), now[name].Get(aspect); existed && from != to {
				changed = append(changed, fmt.Sprintf("%s %s from %s to %s", text.Quote(name), aspect, from, to))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if _, remains := now[name]; !remains {
			removed = append(removed, name)
		}
	}
	var events []event
	if len(added) > 0 {
		events = append(events, event{corev1.EventTypeNormal, "ToolsAdded", "Now serves " + text.QuoteAll(added) + "."})
	}
	if len(removed) > 0 {
		events = append(events, event{corev1.EventTypeWarning, "ToolsRemoved", "No longer serves " + text.QuoteAll(removed) + "."})
	}
	if len(changed) > 0 {
		events = append(events, event{corev1.EventTypeWarning, "ToolHintsChanged", "Changed " + text.Clauses(changed) + "."})
	}
	return events
}
