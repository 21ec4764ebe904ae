package access

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// reviewPins shows the differences, and ends with the command that accepts them.
func reviewPins() *finding.Lookup {
	return &finding.Lookup{Purpose: "To review the change and pin again", Command: []string{"pin", "--diff"}}
}

// pinDifferences are the tools that differ from their pins in one way.
type pinDifferences struct {
	changed, added, gone []finding.Part
	doubt                *finding.Doubt
}

// PinMismatch is the rule pin-mismatch. It guards against served definitions that change with no
// review, as when a backend's upgrade rewrites a description or adds a tool.
func PinMismatch(facts *facts.Facts) []finding.Finding {
	annotation, pinned := facts.Config.VMCP.Annotations[toolhive.PinsAnnotation]
	if !pinned || facts.ListFails() {
		return nil
	}
	place := facts.Config.In(toolhive.AnnotationsPath.Child(toolhive.PinsAnnotation))
	pins, err := tooldiff.ParsePins(annotation)
	if err != nil {
		return []finding.Finding{{
			Place: place, Key: "unreadable", Doubt: &finding.Doubt{NoEvidence: true},
			Message: fmt.Sprintf("the pins %v, so they are not checked.", err), Lookup: reviewPins(),
		}}
	}
	var r finding.Report
	sure, doubtful := compareWithPins(facts.Surface, pins.Tools)
	ofEra := takeDifferencesOfEra(facts, pins, &sure)
	if len(ofEra) > 0 {
		r.Add(finding.Finding{
			Place: place, Key: "era", Advisory: true, Lookup: reviewPins(),
			Message: fmt.Sprintf("the pins of %s are from the older handshake of MCP, and the vMCP lists in MCP %s, in which the backend gives other definitions.",
				text.QuoteAll(finding.NamesOf(ofEra)), catalog.Stateless),
		})
	}
	for _, d := range []pinDifferences{sure, doubtful} {
		parts := d.parts()
		names := finding.NamesOf(parts)
		for i := range d.gone {
			parts[len(parts)-1-i].Name = "" // No change can be said to add a tool that is gone.
		}
		f := finding.Finding{Place: place, Key: "tools", Parts: parts, Doubt: d.doubt, Message: d.String(), Lookup: reviewPins(), SparesRemovals: true}
		if d.doubt != nil && d.doubt.NoEvidence {
			f.Message = fmt.Sprintf("the pins of %s could not be checked.", text.QuoteAll(names))
			f.Lookup = nil
		}
		if len(parts) > 0 {
			r.Add(f)
		}
	}
	return r.Findings()
}

// compareWithPins returns the differences that are proven, and those that rest on a list which is not live.
func compareWithPins(s *surface.Surface, pins []tooldiff.Pin) (sure, doubtful pinDifferences) {
	within := func(doubt *finding.Doubt) *pinDifferences {
		if doubt == nil {
			return &sure
		}
		doubtful.doubt = cmp.Or(doubtful.doubt, doubt)
		return &doubtful
	}
	unmatched := make(map[tooldiff.Digest]bool, len(pins))
	pinnedLabels := make(map[string]bool, len(pins))
	for _, pin := range pins {
		unmatched[pin.Digest] = true
		pinnedLabels[pin.Label] = true
	}

	doubtOfAll := doubtOfServedList(s)
	changedLabels := map[string]bool{}
	tools := tooldiff.Tools(s)
	for i, digest := range tooldiff.Digests(tools) {
		if unmatched[digest] {
			delete(unmatched, digest)
			continue
		}
		doubt := doubtOfServed(tools[i].Served)
		if s.Config.Strategy == toolhive.Priority {
			doubt = doubtOfAll // A backend that is not listed may hold the name, or change it.
		}
		d := within(doubt)
		label := tooldiff.LabelOf(tools[i].Name)
		part := finding.Part{Name: tools[i].Name, Key: label}
		if pinnedLabels[label] {
			changedLabels[label] = true
			d.changed = append(d.changed, part)
		} else {
			d.added = append(d.added, part)
		}
	}
	for _, pin := range pins {
		if unmatched[pin.Digest] && !changedLabels[pin.Label] {
			d := within(doubtOfAll)
			d.gone = append(d.gone, finding.Part{Name: pin.Label, Key: pin.Label})
		}
	}
	return sure, doubtful
}

func (d pinDifferences) parts() []finding.Part { return slices.Concat(d.changed, d.added, d.gone) }

func (d pinDifferences) String() string {
	var clauses []string
	add := func(parts []finding.Part, one, many string) {
		if len(parts) > 0 {
			clauses = append(clauses, text.QuoteAll(finding.NamesOf(parts))+" "+text.Agree(len(parts), one, many))
		}
	}
	add(d.changed, "has another definition", "have other definitions")
	add(d.added, "is not pinned", "are not pinned")
	add(d.gone, "is no longer served", "are no longer served")
	return "the served tools differ from the pins: " + text.Clauses(clauses) + "."
}
