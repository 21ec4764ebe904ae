package report

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// summary counts the changes, as a sentence.
func (d *Diff) summary() string {
	var unread string
	if d.Unread > 0 {
		unread = fmt.Sprintf(" %s could not be read, and may hold a change.", text.Count(d.Unread, "part"))
	}
	if len(d.Servers) == 0 && d.Unread > 0 {
		return "What was read gives clients the same tools." + unread
	}
	if len(d.Servers) == 0 {
		return "No change to the tools that clients see."
	}
	count := map[tooldiff.ChangeType]int{}
	// inDefinitions counts, by grade, the changes to text and schemas.
	inDefinitions := map[tooldiff.Grade]int{}
	for _, s := range d.Servers {
		for _, c := range s.Changes {
			count[c.Type]++
			if slices.Contains([]tooldiff.ChangeType{tooldiff.Title, tooldiff.Description, tooldiff.InputSchema, tooldiff.OutputSchema}, c.Type) {
				inDefinitions[c.Grade]++
			}
		}
	}
	summary := fmt.Sprintf("%s %s: %s gained, %d lost; %s safer, %d less safe", text.Count(len(d.Servers), "vMCP"), text.Agree(len(d.Servers), "changes", "change"),
		text.Count(count[tooldiff.Gained], "tool"), count[tooldiff.Lost], text.Count(count[tooldiff.HintSafer], "hint"), count[tooldiff.HintLessSafe])
	if count[tooldiff.Moved] > 0 {
		summary += "; " + text.Count(count[tooldiff.Moved], "name") + " answered by another tool"
	}
	if n := inDefinitions[tooldiff.Breaking]; n > 0 {
		summary += "; " + text.Count(n, "breaking schema change")
	}
	if n := inDefinitions[tooldiff.Compatible]; n > 0 {
		summary += "; " + text.Count(n, "compatible schema change")
	}
	if n := inDefinitions[tooldiff.Reworded]; n > 0 {
		summary += "; " + text.Count(n, "text") + " reworded"
	}
	if n := count[tooldiff.Authentication]; n > 0 {
		summary += "; " + text.Count(n, "change") + " to authentication"
	}
	if n := count[tooldiff.Policy]; n > 0 {
		summary += "; " + text.Count(n, "change") + " to policies"
	}
	if n := count[tooldiff.Steps]; n > 0 {
		summary += "; " + text.Count(n, "composite") + " with other steps"
	}
	if n := count[tooldiff.Unlisted]; n > 0 {
		summary += "; " + text.Count(n, "change") + " to tools that are not known"
	}
	if count[Unknown] > 0 {
		summary += "; " + text.Count(count[Unknown], "tool") + " no longer known"
	}
	return summary + "." + unread
}

func (c *Changed) title() string {
	switch {
	case c.Before == c.After:
		return c.String()
	case c.After == Absent:
		return c.String() + " is removed"
	case c.Before == Absent:
		return c.String() + " is new, and " + c.After.phrase()
	default:
		return c.String() + " now " + c.After.phrase()
	}
}

// line starts with the mark that a diff's highlighting goes by.
func (c *Change) line() (colour, string) {
	name := word(c.Tool)
	switch c.Type {
	case tooldiff.Gained:
		claims := "not read-only"
		if c.After.Annotations.Claims(catalog.ReadOnly) {
			claims = "read-only"
		} else if mayBeDestructive(c.After.Annotations) {
			claims = "may be destructive"
		}
		return green, fmt.Sprintf("+ %s (%s): %s", name, c.After.origin(), claims)
	case tooldiff.Lost:
		return red, strings.TrimSuffix(fmt.Sprintf("- %s (%s): %s", name, c.Before.origin(), c.Reason), ": ")
	case Unknown:
		return yellow, fmt.Sprintf("? %s (%s): its backend's tools are no longer known", name, c.Before.origin())
	case tooldiff.Unlisted:
		return yellow, "? " + c.Detail
	case tooldiff.Moved:
		return yellow, fmt.Sprintf("! %s: now %s, was %s", name, c.After.origin(), c.Before.origin())
	case tooldiff.HintSafer, tooldiff.HintLessSafe:
		was, now := c.Before.Annotations.Get(c.aspect), c.After.Annotations.Get(c.aspect)
		return yellow, fmt.Sprintf("! %s: %s, %s %s -> %s%s", name, spaced(c.Type), c.Hint, was, now, c.overrideMark())
	case tooldiff.Authentication:
		return yellow, fmt.Sprintf("! incomingAuth: %s, %s", spaced(c.Grade), c.Detail)
	case tooldiff.Policy:
		return yellow, fmt.Sprintf("! policies: %s, %s", spaced(c.Grade), c.Detail)
	default:
		return yellow, fmt.Sprintf("! %s: %s, %s%s", name, spaced(c.Grade), c.Detail, c.overrideMark())
	}
}

func spaced[T ~string](word T) string { return strings.ReplaceAll(string(word), "-", " ") }

func (c *Change) overrideMark() string {
	if c.Override {
		return " (override)"
	}
	return ""
}

// Text writes the changes for a terminal.
func (d *Diff) Text(p *Page) {
	for _, s := range d.Servers {
		p.line(bold, "%s", s.title())
		for _, c := range s.Changes {
			tint, line := c.line()
			p.line(tint, "%s", line)
		}
		p.line(plain, "")
	}
	p.Notes(d.Notes)
	p.line(bold, "%s", d.summary())
}

// GitHub refuses a comment of more than 65,536 characters.
const (
	changesBudget = 50_000
	notesBudget   = 10_000
)

// Markdown writes the changes for a pull request comment. All that is not our own
// words is inside a code block, where nothing is a link, a mention or markup.
func (d *Diff) Markdown(p *Page) {
	p.WriteString("### vMCP tools\n\n" + d.summary() + "\n")
	var changes, notes []string
	for _, s := range d.Servers {
		changes = append(changes, "@@ "+s.title()+" @@")
		for _, c := range s.Changes {
			_, line := c.line()
			changes = append(changes, line)
		}
	}
	for _, note := range d.Notes {
		notes = append(notes, "note: "+note)
	}
	p.codeBlock("diff", changes, changesBudget)
	p.codeBlock("text", notes, notesBudget)
}

// codeBlock needs lines that start with our own characters, so that none can close it.
func (p *Page) codeBlock(language string, lines []string, budget int) {
	if len(lines) == 0 {
		return
	}
	p.WriteString("\n```" + language + "\n")
	for i, line := range lines {
		line = Line(line)
		budget -= len(line) + 1
		if budget < 0 {
			fmt.Fprintf(p, "… and %s. Run vmcp-guard diff for all of them.\n", text.Count(len(lines)-i, "more line"))
			break
		}
		p.WriteString(line + "\n")
	}
	p.WriteString("```\n")
}
