package report

import (
	"cmp"
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A diffLine is a change as a reader sees it.
type diffLine struct {
	// mark is what a diff's highlighting goes by.
	mark string
	// subject is the tool, the audiences or the object, and origin what answers for a tool.
	subject, origin string
	// showsOrigin is set if the origin follows the subject.
	showsOrigin bool
	// remark gives the grade. It is left out under a heading that does.
	remark    string
	predicate string
	// names are listed after the predicate.
	names []string
	// brief is a predicate that needs no names, if other lines have them.
	brief string
	// foldsAs is the noun by which the line is counted, if it is shown only on request.
	foldsAs string
}

func (c *Change) line() diffLine {
	l := diffLine{mark: "!", remark: spaced(c.Grade), predicate: c.Detail}
	if tool := cmp.Or(c.After, c.Before); tool != nil {
		l.subject = word(c.Tool)
		l.origin = tool.origin()
	}
	if c.Grade == tooldiff.Unknown {
		l.mark = "?"
		l.remark = ""
	}
	switch c.Type {
	case tooldiff.Gained:
		l.ofWholeTool("+", claimsOf(c.After.Annotations))
		if composite := c.After.source.Composite; composite != nil && len(composite.Calls) > 0 {
			l.predicate += ", and runs " + strings.Join(originsOf(composite), ", ")
		}
	case tooldiff.Lost:
		l.ofWholeTool("-", c.Reason)
	case tooldiff.NoLongerKnown:
		l.ofWholeTool("?", "its backend's tools are no longer known")
	case tooldiff.Moved:
		l.remark = ""
		l.predicate = fmt.Sprintf("now %s, was %s", c.After.origin(), c.Before.origin())
	case tooldiff.HintSafer, tooldiff.HintLessSafe:
		l.remark = spaced(c.Type)
		l.predicate = fmt.Sprintf("%s %s -> %s", c.Hint, c.Before.Annotations.Get(c.aspect), c.After.Annotations.Get(c.aspect))
	case tooldiff.AccessGained, tooldiff.AccessLost:
		l.subject = c.audiences()
		l.names = each.Map(c.Tools, word)
	case tooldiff.Authentication:
		l.subject = "incomingAuth"
	case tooldiff.Policy:
		l.subject = "policies"
	case tooldiff.Release:
		l.subject = "ToolHive"
	case tooldiff.Configuration:
		l.subject = c.object()
	case NewFinding:
		l.subject = "new finding"
		l.predicate = c.finding()
	case EndedFinding:
		l.subject = "ended finding"
		l.predicate = c.finding()
	default:
	}
	if c.Override {
		l.predicate += " (override)"
	}
	// An override only claims that a tool is safer, and clients then ask less, so a reviewer must see it.
	if c.Grade == tooldiff.Compatible && !c.Override {
		l.foldsAs = foldedAs[c.Type]
	}
	return l
}

var foldedAs = map[tooldiff.ChangeType]string{
	tooldiff.HintSafer: "safer hint", tooldiff.InputSchema: "schema change", tooldiff.OutputSchema: "schema change",
}

func (l *diffLine) ofWholeTool(mark, predicate string) {
	l.mark = mark
	l.showsOrigin = true
	l.remark = ""
	l.predicate = predicate
}

func (c *Change) audiences() string {
	names := each.Map(c.Audiences, word)
	for i, name := range c.Audiences {
		switch {
		case name == authz.Anyone && c.needsToken:
			names[i] = "anyone with a token"
		case name == tooldiff.TheCaller:
			names[i] = name
		}
	}
	return strings.Join(names, ", ")
}

func originsOf(composite *surface.Composite) []string {
	var origins []string
	for t := range composite.Runs {
		origins = append(origins, word(t.Origin()))
	}
	return origins
}

func claimsOf(hints catalog.Hints) string {
	switch {
	case hints.Claims(catalog.ReadOnly):
		return "read-only"
	case mayBeDestructive(hints):
		return "may be destructive"
	default:
		return "not read-only"
	}
}

// object leaves out the name of a vMCP, which the heading has.
func (c *Change) object() string {
	if c.Kind == toolhive.KindVMCP {
		return string(c.Kind)
	}
	return string(c.Kind) + " " + word(c.Name)
}

func (c *Change) finding() string {
	place := strings.TrimSuffix(c.object()+", "+c.Field, ", ")
	return fmt.Sprintf("%s [%s] %s: %s", c.Level, c.Rule, place, c.Detail)
}

func spaced[T ~string](word T) string { return strings.ReplaceAll(string(word), "-", " ") }

const (
	// wrapAt is the width to which lists of names are wrapped.
	wrapAt = 110
	// indent starts a line that goes on with a list. No line so indented can close a Markdown code block.
	indent = "    "
)

// rows writes the line, with its names on further rows if they are many. It names at most so many, and counts the rest.
func (l diffLine) rows(mostNames int) []string {
	row := l.mark + " " + l.subject
	if l.showsOrigin && l.origin != l.subject {
		row += " (" + l.origin + ")"
	}
	if l.subject != "" && l.predicate != "" {
		row += ": "
	}
	if l.remark != "" {
		row += l.remark + ", "
	}
	row += l.predicate
	if len(l.names) == 0 {
		return []string{row}
	}
	names := atMost(l.names, mostNames)
	if whole := row + ": " + strings.Join(names, ", "); len(names) == 1 || text.Width(whole) <= wrapAt {
		return []string{whole}
	}
	rows := []string{row + ":", indent + names[0]}
	for _, name := range names[1:] {
		last := &rows[len(rows)-1]
		if *last += ","; text.Width(*last)+1+text.Width(name) < wrapAt {
			*last += " " + name
		} else {
			rows = append(rows, indent+name)
		}
	}
	return rows
}

func atMost(names []string, most int) []string {
	if rest := len(names) - most; rest > 1 {
		return append(names[:most:most], fmt.Sprintf("and %d more", rest))
	}
	return names
}
