package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// Tools is the result of the tools command.
type Tools struct {
	Servers []Served `json:"servers"`
	Notes   []string `json:"notes"`
	// Unread counts the parts of the files that were not read. The notes name them.
	Unread int `json:"unread,omitzero"`
}

// An Availability is what a client gets from a vMCP.
type Availability string

// The availabilities. Absent is for a vMCP that one side of a diff does not have.
const (
	Serves    Availability = "serves"
	WontStart Availability = "wont-start"
	ListFails Availability = "list-fails"
	Absent    Availability = "absent"
)

func availabilityOf(s *surface.Surface, starts bool) Availability {
	switch {
	case !starts:
		return WontStart
	case s.ListFails():
		return ListFails
	default:
		return Serves
	}
}

func (a Availability) phrase() string {
	return map[Availability]string{
		Serves: "serves tools", WontStart: "would not start", ListFails: "answers tools/list with an error", Absent: "does not exist",
	}[a]
}

// Served is what one vMCP serves.
type Served struct {
	Server  `json:",inline"`
	Outcome Availability `json:"outcome"`
	// Tools are exactly what clients get from tools/list.
	Tools []Tool `json:"tools"`
	// BehindOptimizer are those that clients reach through find_tool and call_tool.
	BehindOptimizer []Tool `json:"behindOptimizer,omitempty"`
	// Absent are those that clients do not get.
	Absent []Tool `json:"absent,omitempty"`
	// Authorization is set if the vMCP has Cedar policies.
	Authorization Authorization `json:"authorization,omitzero"`
	// Doubts are sentences about what could make the list wrong, beyond its backends' evidence.
	Doubts []string `json:"doubts,omitempty"`
	// VariantKey pairs it with itself in another checkout.
	VariantKey string `json:"-"`
	// Counts sum up the tools that clients can call.
	Counts Counts `json:"counts"`
	// Surface is what all of the above was taken from.
	Surface *surface.Surface `json:"-"`

	access access
}

// Counts are numbers of tools. A hint that nobody set counts as MCP's default.
type Counts struct {
	Tools int `json:"tools"`
	// Destructive are those that claim to be neither read-only nor non-destructive.
	Destructive int `json:"destructive"`
	// OpenWorld are those that do not claim to be closed-world.
	OpenWorld int `json:"openWorld"`
	// Bytes is the sum of their sizes.
	Bytes int `json:"bytes"`
	// AtLeast is set while some list that could add to them is not known.
	AtLeast bool `json:"atLeast,omitzero"`
}

// NewServed describes a vMCP. WithAbsent adds the tools that clients do not get.
func NewServed(server Server, s *surface.Surface, starts, withAbsent bool) Served {
	described := Served{Server: server, Outcome: availabilityOf(s, starts), Surface: s}
	if described.Outcome == Serves {
		described.Tools = describeAll(s.Listed())
		if s.Config.Optimizer {
			described.BehindOptimizer = describeAll(s.Reachable())
		}
		described.count()
	}
	if withAbsent {
		described.Absent = absentTools(s)
	}
	return described
}

// count sums up the tools that clients can call.
func (s *Served) count() {
	mayAddTools := func(b *surface.Backend) bool { return !b.Catalog.Whole() && s.Surface.Matters(b) }
	tools := s.Tools
	if s.Surface.Config.Optimizer {
		tools = s.BehindOptimizer
	}
	s.Counts = Counts{Tools: len(tools), AtLeast: slices.ContainsFunc(s.Surface.Backends, mayAddTools)}
	for _, t := range tools {
		s.Counts.Bytes += t.Bytes
		if mayBeDestructive(t.source.Hints) {
			s.Counts.Destructive++
		}
		if !t.source.Hints.Claims(catalog.OpenWorld) {
			s.Counts.OpenWorld++
		}
	}
}

// mayBeDestructive follows MCP, where destructiveHint means nothing on a read-only tool.
func mayBeDestructive(hints catalog.Hints) bool {
	return !hints.Claims(catalog.ReadOnly) && !hints.Claims(catalog.Destructive)
}

// Text writes a table for each vMCP.
func (t *Tools) Text(p *Page) {
	for i, s := range t.Servers {
		if i > 0 {
			p.line(plain, "")
		}
		switch {
		case s.Outcome != Serves:
			p.line(red, "%s %s, so clients see no tools.", &s.Server, s.Outcome.phrase())
		case len(s.Tools) == 0:
			p.line(bold, "%s serves no known tool", &s.Server)
		default:
			p.table(s.String(), s.Tools)
		}
		for _, more := range []struct {
			title string
			tools []Tool
		}{{"Behind the optimizer", s.BehindOptimizer}, {"Not served", s.Absent}} {
			if len(more.tools) > 0 {
				p.line(plain, "")
				p.table(more.title, more.tools)
			}
		}
		if c := s.Counts; c.Tools > 0 {
			atLeast := ""
			if c.AtLeast {
				atLeast = "at least "
			}
			p.line(plain, "Clients can call %s%s: %d may be destructive, and %d may reach the open world.",
				atLeast, text.Count(c.Tools, "tool"), c.Destructive, c.OpenWorld)
			p.line(plain, "The definitions take %s%d bytes.", atLeast, c.Bytes)
		}
		p.Notes(s.caveats())
	}
	p.Notes(t.Notes)
}

func (s *Served) caveats() []string { return slices.Concat(s.accessNotes(), s.evidence(), s.Doubts) }

func (p *Page) table(title string, tools []Tool) {
	p.line(bold, "%s", title)
	w := tabwriter.NewWriter(p, 0, 0, 3, ' ', 0)
	header := "NAME\tBACKEND\tOWN NAME\tREAD-ONLY\tDESTRUCTIVE\tOPEN-WORLD\tIDEMPOTENT"
	if tools[0].Reason != "" {
		header += "\tREASON"
	}
	_, _ = fmt.Fprintln(w, header) // a Page takes every write
	for _, t := range tools {
		cells := []string{word(t.Name), "<" + string(t.Type) + ">", word(cmp.Or(t.OwnName, "-"))}
		if t.Type == FromBackend {
			cells[1] = word(t.Backend)
		}
		for _, a := range catalog.Aspects {
			cells = append(cells, t.cell(a))
		}
		if t.Reason != "" {
			cells = append(cells, t.Reason)
		}
		for i := range cells {
			cells[i] = Line(cells[i])
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}
