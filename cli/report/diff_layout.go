package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// A gradeTitle is how one grade is counted and headed.
type gradeTitle struct {
	grade            tooldiff.Grade
	counted, heading string
}

// gravestFirst starts with what is less safe: a break shows itself, and wider access does not.
var gravestFirst = []gradeTitle{
	{tooldiff.LessSafe, "less safe", "Less safe"},
	{tooldiff.Breaking, "breaking", "Breaking"},
	{tooldiff.Unknown, "of unknown effect", "Effect not known"},
	{tooldiff.Reworded, "reworded", "Reworded"},
	{tooldiff.Compatible, "compatible", "Compatible"},
}

// A section is the changes of one grade.
type section struct {
	gradeTitle
	blocks []*block
	// count is that of its changes. One that several vMCPs have counts once.
	count int
}

// A block is the changes of one grade that the same vMCPs have.
type block struct {
	servers []string
	lines   []diffLine
}

// A sharedLine is a line, and the vMCPs that have it.
type sharedLine struct {
	diffLine
	servers []string
}

// sections returns those that are not empty, the gravest first.
func (d *Diff) sections() []section {
	var sections []section
	for _, title := range gravestFirst {
		s := section{gradeTitle: title}
		blocks := map[string]*block{}
		blockOf := func(servers ...string) *block {
			key := strings.Join(servers, "\n")
			if blocks[key] == nil {
				blocks[key] = &block{servers: servers}
				s.blocks = append(s.blocks, blocks[key])
			}
			return blocks[key]
		}
		for i := range d.Servers {
			if server := &d.Servers[i]; server.countsOutcome() && server.gradeOfOutcome() == title.grade {
				blockOf(server.title())
				s.count++
			}
		}
		for _, line := range d.linesOf(title.grade) {
			b := blockOf(line.servers...)
			b.lines = append(b.lines, line.diffLine)
			s.count++
		}
		if s.count > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}

// linesOf says each change of a grade once. A backend's tool that vMCPs name differently goes by its origin.
func (d *Diff) linesOf(grade tooldiff.Grade) []*sharedLine {
	var lines []*sharedLine
	shared := map[string]*sharedLine{}
	for i := range d.Servers {
		server := &d.Servers[i]
		title := server.title()
		repeats := map[string]int{}
		gained, lost := server.toolsThatAre(tooldiff.Gained, grade), server.toolsThatAre(tooldiff.Lost, grade)
		for _, c := range server.Changes {
			if c.Grade != grade {
				continue
			}
			line := c.line()
			switch count := text.Count(len(c.Tools), "tool"); {
			case len(c.Tools) < fewestMerged:
			case slices.Equal(c.Tools, gained):
				line.brief = strings.TrimSuffix(c.Detail, count) + "the " + count + " marked +"
			case slices.Equal(c.Tools, lost):
				line.brief = strings.TrimSuffix(c.Detail, count) + "the " + count + " marked -"
			}
			key := line.key(&c)
			if server.Before != server.After {
				key += title
			}
			repeats[key]++
			key += fmt.Sprint(repeats[key])
			if shared[key] == nil {
				shared[key] = &sharedLine{diffLine: line}
				lines = append(lines, shared[key])
			}
			if shared[key].subject != line.subject {
				shared[key].subject = line.origin
			}
			shared[key].servers = append(shared[key].servers, title)
		}
	}
	return lines
}

// toolsThatAre returns the names of the tools that have a change of some type and grade, in order.
func (c *Changed) toolsThatAre(what tooldiff.ChangeType, grade tooldiff.Grade) []string {
	var names []string
	for _, change := range c.Changes {
		if change.Type == what && change.Grade == grade {
			names = append(names, change.Tool)
		}
	}
	return names
}

func (l diffLine) key(c *Change) string {
	subject := l.subject
	if tool := cmp.Or(c.After, c.Before); tool != nil && tool.Type == FromBackend {
		subject = l.origin
	}
	return strings.Join(append([]string{l.mark, subject, l.predicate}, l.names...), "\x00") + "\x00"
}

// countsOutcome reports whether its outcome is told as a change by itself. That a vMCP
// starts to serve is not, if its title stands above other changes.
func (c *Changed) countsOutcome() bool {
	return c.Before != c.After && (c.gradeOfOutcome() != tooldiff.Compatible || len(c.Changes) == 0)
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

// A layout says how much of a block is written.
type layout struct {
	// isWhole leaves nothing out, and gives each change a line.
	isWhole bool
	// isHeaded is set if a heading gives the grade.
	isHeaded bool
}

const (
	// fewestMerged is the number of tools from which the same change to each takes one line.
	fewestMerged = 4
	maxRowRunes  = 1000
)

func (l layout) heading(b *block) string {
	if l.isWhole {
		return strings.Join(b.servers, ", ")
	}
	return strings.Join(atMost(b.servers, 10), ", ")
}

// rows writes some lines of one grade. The graver it is, the more names a list has.
func (l layout) rows(lines []diffLine, grade tooldiff.Grade) []string {
	mostNames, mostRunes := 10, maxRowRunes
	if grade == tooldiff.LessSafe || grade == tooldiff.Breaking {
		mostNames = 60
	}
	if l.isWhole {
		mostNames = math.MaxInt
		mostRunes = maxLine
	} else {
		lines = merged(lines)
	}
	var rows []string
	for _, line := range lines {
		if l.isHeaded {
			line.remark = ""
		}
		if line.brief != "" && !l.isWhole {
			line.predicate = line.brief
			line.names = nil
		}
		for _, row := range line.rows(mostNames) {
			rows = append(rows, text.Cut(row, mostRunes))
		}
	}
	return rows
}

// merged makes one line of those that say the same of many tools.
func merged(lines []diffLine) []diffLine {
	sayingOf := func(line diffLine) [2]string {
		if line.mark == "-" && strings.HasPrefix(line.predicate, renamed) {
			return [2]string{line.mark, renamed}
		}
		return [2]string{line.mark, line.predicate}
	}
	subjects := map[[2]string][]string{}
	for _, line := range lines {
		if line.origin != "" {
			subjects[sayingOf(line)] = append(subjects[sayingOf(line)], line.subject)
		}
	}
	var fewer []diffLine
	said := map[[2]string]bool{}
	for _, line := range lines {
		switch saying := sayingOf(line); {
		case line.origin == "" || len(subjects[saying]) < fewestMerged:
			fewer = append(fewer, line)
		case !said[saying]:
			said[saying] = true
			names := subjects[saying]
			fewer = append(fewer, diffLine{mark: line.mark, subject: text.Count(len(names), "tool"), remark: line.remark, predicate: saying[1], names: names})
		}
	}
	return fewer
}

// fold returns the lines that are always shown, and those that are shown on request.
func (l layout) fold(lines []diffLine) (shown, folded []diffLine) {
	for _, line := range lines {
		if line.foldsAs == "" || l.isWhole {
			shown = append(shown, line)
		} else {
			folded = append(folded, line)
		}
	}
	return shown, folded
}

// countFolded returns a phrase such as "3 safer hints and 1 schema change".
func countFolded(lines []diffLine) string {
	counts := map[string]int{}
	for _, line := range lines {
		counts[line.foldsAs]++
	}
	var phrases []string
	for _, noun := range slices.Sorted(maps.Keys(counts)) {
		phrases = append(phrases, text.Count(counts[noun], noun))
	}
	return text.Join(phrases)
}
