package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// verdict counts the changes, as a sentence with no text of a user's.
func (d *Diff) verdict(sections []section) string {
	switch {
	case len(d.Servers) == 0 && d.gaps() == "":
		return "No change to the tools that clients see, to who gets them, or to the configuration. Secrets and MCPWebhookConfigs are not read."
	case len(d.Servers) == 0:
		return "Nothing differs in what could be compared."
	}
	counts := make([]string, len(sections))
	for i, s := range sections {
		counts[i] = fmt.Sprintf("%d %s", s.count, s.counted)
	}
	return fmt.Sprintf("%s %s: %s.", text.Count(len(d.Servers), "vMCP"), text.Agree(len(d.Servers), "changes", "change"), strings.Join(counts, ", "))
}

// gaps says what may hide a change, as a sentence with no text of a user's, or "".
func (d *Diff) gaps() string {
	phrases := d.gapPhrases()
	if len(phrases) == 0 {
		return ""
	}
	return "Not compared: " + strings.Join(phrases, "; ") + "."
}

func (g Growth) tools() string { return oneToOther(g.Before.Tools, g.After.Tools) }

func (g Growth) bytes() string { return oneToOther(g.Before.Bytes, g.After.Bytes) }

// rate returns a phrase such as " (+12%)", or "" if the list was empty, is empty, or all but keeps its size.
func (g Growth) rate() string {
	was, now := float64(g.Before.Bytes), float64(g.After.Bytes)
	if was == 0 || now == 0 || math.Abs(now-was) < was/2000 {
		return ""
	}
	return fmt.Sprintf(" (%+.1f%%)", 100*(now-was)/was)
}

func oneToOther(before, after int) string {
	if before == after {
		return fmt.Sprint(after)
	}
	return fmt.Sprintf("%d -> %d", before, after)
}

// Text writes the changes for a terminal, the gravest first. Unless all are asked for, it shortens long lists and counts most compatible changes.
func (d *Diff) Text(p *Page, all bool) {
	l := layout{isWhole: all}
	sections := d.sections()
	var servers []string
	for _, s := range sections {
		for _, b := range s.blocks {
			if !slices.Equal(b.servers, servers) {
				p.gapIf(servers != nil)
				p.line(bold, "%s", l.heading(b))
				servers = b.servers
			}
			shown, folded := l.fold(b.lines)
			for _, row := range l.rows(shown, s.grade) {
				p.line(colours[row[0]], "%s", row)
			}
			if len(folded) > 0 {
				p.line(faint, "~ compatible: %s, which --all shows", countFolded(folded))
			}
		}
	}
	p.gapIf(servers != nil)
	d.sizes(p, l)
	p.Notes(d.Notes)
	p.line(bold, "%s", strings.TrimSpace(d.verdict(sections)+" "+d.gaps()))
}

var colours = map[byte]colour{'+': green, '-': red, '!': yellow, '?': yellow}

func (p *Page) gapIf(isWanted bool) {
	if isWanted {
		p.line(plain, "")
	}
}

// sizes writes one line for the vMCPs whose lists grow or shrink alike.
func (d *Diff) sizes(p *Page, l layout) {
	var growths []Growth
	servers := map[Growth][]string{}
	for _, s := range d.Servers {
		if s.Counts.Before != s.Counts.After && servers[s.Counts] == nil {
			growths = append(growths, s.Counts)
		}
		servers[s.Counts] = append(servers[s.Counts], s.String())
	}
	for _, g := range growths {
		p.line(plain, "size: %s: %s %s, %s bytes%s",
			l.heading(&block{servers: servers[g]}), g.tools(), text.Agree(g.After.Tools, "tool", "tools"), g.bytes(), g.rate())
	}
}
