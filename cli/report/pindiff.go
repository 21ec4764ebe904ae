package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// A PinDiff is how one vMCP's tools differ from its pins.
type PinDiff struct {
	Server Server
	Tools  []UnpinnedTool
	// Gone are the labels of the pinned tools that are no longer served.
	Gone []string
	// Doubt is a clause that says why not all could be compared, or "".
	Doubt string
	// Events are what the audit saw change, each with its time.
	Events []string
	// CanPin is set if the tools are certain enough to be pinned. Advice then says how.
	CanPin bool
	Advice string
}

// An UnpinnedTool is a served tool whose definition no pin has.
type UnpinnedTool struct {
	Now tooldiff.Tool
	// HadPin is set if another definition of that name is pinned.
	HadPin bool
	// Changes is empty if the pinned definition is not known.
	Changes []tooldiff.Change
}

// Matches reports whether the tools are known to be as pinned.
func (d *PinDiff) Matches() bool { return len(d.Tools)+len(d.Gone) == 0 && d.Doubt == "" }

// LacksEarlier reports whether a changed tool's pinned definition is not known.
func (d *PinDiff) LacksEarlier() bool {
	return slices.ContainsFunc(d.Tools, func(t UnpinnedTool) bool { return t.HadPin && len(t.Changes) == 0 })
}

// PinDiffs writes the result of pin --diff.
func (p *Page) PinDiffs(diffs []PinDiff, notes []string) {
	differ, uncertain := 0, 0
	for i := range diffs {
		d := &diffs[i]
		switch {
		case d.Matches():
			continue
		case len(d.Tools)+len(d.Gone) > 0:
			differ++
		default:
			uncertain++
		}
		p.pinDiff(d)
	}
	p.Notes(notes)
	verdict := "no difference"
	if differ+uncertain > 0 {
		verdict = fmt.Sprintf("%d with differences, %d not certain", differ, uncertain)
	}
	p.line(bold, "Compared %s: %s.", text.Count(len(diffs), "pinned vMCP"), verdict)
}

func (p *Page) pinDiff(d *PinDiff) {
	p.line(bold, "%s", &d.Server)
	if d.Doubt != "" {
		p.line(yellow, "Not all could be compared: %s.", d.Doubt)
	}
	for _, label := range d.Gone {
		p.line(red, "- %s is no longer served.", word(label))
	}
	for i := range d.Tools {
		p.unpinnedTool(&d.Tools[i])
	}
	if d.LacksEarlier() {
		p.Notes([]string{"A pin is only a digest. To see the old definition beside the new one, pass a --snapshot from before the change."})
	}
	p.section("The audit's Events tell of these changes", strings.Join(d.Events, "\n"))
	if d.CanPin {
		p.line(plain, "%s", d.Advice)
	}
	p.line(plain, "")
}

func (p *Page) unpinnedTool(t *UnpinnedTool) {
	if t.HadPin {
		p.line(yellow, "~ %s has another definition.", word(t.Now.Name))
	} else {
		p.line(green, "+ %s is not pinned.", word(t.Now.Name))
	}
	for _, change := range t.Changes {
		p.line(plain, "    %s: %s", change.Grade, change.Detail)
	}
	definition := t.Now.Definition()
	if len(t.Changes) > 0 {
		// A change's detail shows only the start of a long rewording, and the rest is what a reviewer must read.
		if slices.ContainsFunc(t.Changes, func(c tooldiff.Change) bool { return c.Type == tooldiff.Description }) {
			p.section("Description now", definition.Description)
		}
		return
	}
	var hints []string
	for _, hint := range catalog.Aspects {
		hints = append(hints, fmt.Sprintf("%s: %s", hint, t.Now.Hints.Get(hint)))
	}
	p.section("Hints now", strings.Join(hints, ", "))
	p.section("Description now", definition.Description)
	p.section("Input schema now", indented(jsontext.Value(definition.InputSchema)))
	p.section("Output schema now", indented(jsontext.Value(definition.OutputSchema)))
}
