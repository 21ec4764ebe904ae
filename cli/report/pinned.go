package report

import "vmcp-guard.dev/vmcp-guard/internal/text"

// Pinned is what pin did, or in a dry run would do.
type Pinned struct {
	DryRun         bool
	Servers, Tools int
	Files          []FixedFile
	Notes          []string
}

// Text writes the diff, and a summary.
func (r *Pinned) Text(p *Page) error {
	p.diffs(r.Files)
	p.Notes(r.Notes)
	what := text.Count(r.Tools, "tool") + " of " + text.Count(r.Servers, "vMCP")
	switch {
	case len(r.Files) == 0:
		p.line(bold, "The pins are up to date: %s.", what)
	case r.DryRun:
		p.line(bold, "Would pin %s. Nothing was written.", what)
	default:
		p.line(bold, "Pinned %s.", what)
	}
	return nil
}
