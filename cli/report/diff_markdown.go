package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// GitHub refuses a comment of more than 65,536 characters. These budgets are in bytes, and leave room for the headings.
const (
	changesBudget = 48_000
	// sectionReserve is kept for each section that is still to come.
	sectionReserve = 4_000
	notesBudget    = 5_000
	maxTableRows   = 15
	maxCellRunes   = 100
)

// Markdown writes the changes for a pull request comment. All that is not our own
// words is inside code, where nothing is a link, a mention or markup.
func (d *Diff) Markdown(p *Page, all bool) {
	sections := d.sections()
	fmt.Fprintf(p, "### vMCP changes\n\n**%s**\n", d.verdict(sections))
	if gaps := d.gaps(); gaps != "" {
		fmt.Fprintf(p, "\n> [!WARNING]\n> %s The notes say more.\n", gaps)
	}
	d.overview(p)
	end := p.Len() + changesBudget
	for i, s := range sections {
		s.markdown(p, layout{isWhole: all, isHeaded: true}, end-sectionReserve*(len(sections)-1-i))
	}
	if len(d.Notes) > 0 {
		notes := make([]string, len(d.Notes))
		for i, note := range d.Notes {
			notes[i] = "note: " + text.Cut(note, maxRowRunes)
		}
		p.collapsed(text.Count(len(notes), "note"), "text", notes, p.Len()+notesBudget)
	}
}

// overview writes a table of the vMCPs, those with the gravest changes first.
func (d *Diff) overview(p *Page) {
	if len(d.Servers) == 0 {
		return
	}
	type row struct {
		*Changed
		lessSafe, breaking, other int
	}
	rows := make([]row, len(d.Servers))
	for i := range d.Servers {
		s := &d.Servers[i]
		count := map[tooldiff.Grade]int{}
		total := len(s.Changes)
		if s.countsOutcome() {
			count[s.gradeOfOutcome()]++
			total++
		}
		for _, c := range s.Changes {
			count[c.Grade]++
		}
		rows[i] = row{s, count[tooldiff.LessSafe], count[tooldiff.Breaking], total - count[tooldiff.LessSafe] - count[tooldiff.Breaking]}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(b.lessSafe-a.lessSafe, b.breaking-a.breaking) })
	p.WriteString("\n| vMCP | Less safe | Breaking | Other | Tools | Bytes |\n|---|--:|--:|--:|--:|--:|\n")
	arrows := strings.NewReplacer("->", "→")
	for _, r := range rows[:min(len(rows), maxTableRows)] {
		fmt.Fprintf(p, "| `%s` | %s | %s | %d | %s | %s |\n", cellEscapes.Replace(text.Cut(Line(r.String()), maxCellRunes)),
			boldIfAny(r.lessSafe), boldIfAny(r.breaking), r.other, arrows.Replace(r.Counts.tools()), arrows.Replace(r.Counts.bytes())+r.Counts.rate())
	}
	if rest := len(rows) - maxTableRows; rest > 0 {
		fmt.Fprintf(p, "| and %d more | | | | | |\n", rest)
	}
}

// cellEscapes keeps a name from ending its code span, or its cell.
var cellEscapes = strings.NewReplacer("`", `\x60`, "|", `\x7c`)

func boldIfAny(n int) string {
	if n == 0 {
		return "0"
	}
	return fmt.Sprintf("**%d**", n)
}

// markdown writes the section, and stops before the page is longer than end.
func (s section) markdown(p *Page, l layout, end int) {
	var rows, foldedRows []string
	var allFolded []diffLine
	for _, b := range s.blocks {
		heading := "@@ " + text.Cut(l.heading(b), maxRowRunes) + " @@"
		shown, folded := l.fold(b.lines)
		if len(shown) > 0 || len(folded) == 0 {
			rows = append(append(rows, heading), l.rows(shown, s.grade)...)
		}
		if len(folded) > 0 {
			foldedRows = append(append(foldedRows, heading), l.rows(folded, s.grade)...)
			allFolded = append(allFolded, folded...)
		}
	}
	fmt.Fprintf(p, "\n#### %s\n", s.heading)
	if len(rows) > 0 {
		p.codeBlock("diff", rows, end)
	}
	if len(foldedRows) > 0 {
		p.collapsed(countFolded(allFolded), "diff", foldedRows, end)
	}
}

// collapsed needs a summary with no text of a user's.
func (p *Page) collapsed(summary, language string, lines []string, end int) {
	fmt.Fprintf(p, "\n<details><summary>%s</summary>\n", summary)
	p.codeBlock(language, lines, end)
	p.WriteString("\n</details>\n")
}

// codeBlock needs lines that start with our own characters, so that none can close it.
func (p *Page) codeBlock(language string, lines []string, end int) {
	p.WriteString("\n```" + language + "\n")
	for i, line := range lines {
		line = Line(line)
		if p.Len()+len(line) > end {
			fmt.Fprintf(p, "… and %s, which the text output has.\n", text.Count(len(lines)-i, "more line"))
			break
		}
		p.WriteString(line + "\n")
	}
	p.WriteString("```\n")
}
