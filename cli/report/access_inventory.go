// The result of the access command, and its tables.

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// An Inventory says which vMCPs expose which tools, and to whom.
type Inventory struct {
	// Complete is false if some vMCP's part is not, or if a part of the files was not read.
	Complete bool       `json:"complete"`
	Servers  []Exposure `json:"servers"`
	Notes    []string   `json:"notes"`
	// Unread counts the parts of the files that were not read. The notes name them.
	Unread int `json:"unread,omitzero"`

	glob surface.Glob
	// searched counts the vMCPs, and reachable the tools of each that some caller may be able to call.
	searched, reachable int
	// evidence are the sentences on what the tools of all that were searched were worked out from.
	evidence []string
}

// NewInventory gathers some vMCPs. With a glob, it leaves out those that are sure to serve no tool that this finds.
func NewInventory(servers []Exposure, glob surface.Glob, notes []string, unread int) *Inventory {
	v := &Inventory{Complete: unread == 0, Notes: notes, Unread: unread, glob: glob, searched: len(servers)}
	var backends []Backend
	var releases []string
	for _, e := range servers {
		v.Complete = v.Complete && e.Complete
		backends = append(backends, e.Backends...)
		releases = append(releases, e.Release.sentence())
		for _, tool := range e.tools {
			if tool.otherCallers || slices.ContainsFunc(tool.grants, isCallable) {
				v.reachable++
			}
		}
		if glob == "" || len(e.tools) > 0 || len(e.Doubts) > 0 {
			v.Servers = append(v.Servers, e)
		}
	}
	v.evidence = append(describeEvidence(backends), text.Distinct(releases)...)
	if glob != "" && !slices.ContainsFunc(servers, func(e Exposure) bool { return e.knowsToolLike(glob) }) {
		v.Notes = append(v.Notes, fmt.Sprintf("No known tool matches %s, not even a hidden one.", text.Quote(string(glob))))
	}
	return v
}

// knowsToolLike reports whether a glob matches any of the vMCP's tools, served or not.
func (e *Exposure) knowsToolLike(glob surface.Glob) bool {
	for t := range e.surface.Tools {
		if glob.MatchesTool(t) {
			return true
		}
	}
	return len(e.tools) > 0 || slices.ContainsFunc(e.surface.Composites, func(c *surface.Composite) bool { return glob.Matches(c.Name) })
}

// summary has no text from users or backends.
func (v *Inventory) summary() string {
	tools := text.Count(v.reachable, "tool")
	if v.glob != "" {
		tools = text.Count(v.reachable, "matching tool")
	}
	if !v.Complete {
		return fmt.Sprintf("Searched %s: callers can reach %s, as far as is known. This inventory is incomplete.", text.Count(v.searched, "vMCP"), tools)
	}
	return fmt.Sprintf("Searched %s: callers can reach %s.", text.Count(v.searched, "vMCP"), tools)
}

// remarks returns a line for each doubt and note. What holds for several vMCPs is said once.
func (v *Inventory) remarks() []string {
	type remark struct{ kind, sentence string }
	var order []remark
	servers := map[remark][]string{}
	add := func(kind string, e *Exposure, sentences []string) {
		for _, sentence := range sentences {
			r := remark{kind, sentence}
			if servers[r] == nil {
				order = append(order, r)
			}
			servers[r] = append(servers[r], e.String())
		}
	}
	for i := range v.Servers {
		add("incomplete", &v.Servers[i], v.Servers[i].Doubts)
	}
	for i := range v.Servers {
		add("note", &v.Servers[i], v.Servers[i].notes())
	}
	var lines []string
	for _, r := range order {
		for some := range slices.Chunk(servers[r], serversInALine) {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", r.kind, strings.Join(some, ", "), r.sentence))
		}
	}
	for _, note := range slices.Concat(v.evidence, v.Notes) {
		lines = append(lines, "note: "+note)
	}
	return lines
}

// serversInALine keeps a remark short enough to be printed whole.
const serversInALine = 20

// A grid is a table's header, and then its rows. An empty cell has nothing to say.
type grid [][]string

// tables returns those that have rows: one of the vMCPs, and one of their tools.
func (v *Inventory) tables() []grid {
	servers := grid{{"vMCP", "Login", "Audiences"}}
	tools := grid{{"vMCP", "Tool", "Runs", "Image", "Who can call it", "Only with some arguments"}}
	for i := range v.Servers {
		e := &v.Servers[i]
		servers = append(servers, []string{e.title(), e.Login.String(), e.describeAudiences()})
		for _, tool := range e.tools {
			tools = append(tools, e.rowsOf(tool)...)
		}
	}
	return slices.DeleteFunc([]grid{servers, tools.withoutEmptyLastColumn()}, func(g grid) bool { return len(g) == 1 })
}

func (g grid) withoutEmptyLastColumn() grid {
	last := len(g[0]) - 1
	if slices.ContainsFunc(g[1:], func(row []string) bool { return row[last] != "" }) {
		return g
	}
	for i := range g {
		g[i] = g[i][:last]
	}
	return g
}

func (e *Exposure) title() string {
	if !e.Complete {
		return e.String() + " (incomplete)"
	}
	return e.String()
}

func (e *Exposure) describeAudiences() string {
	if !e.Authorized {
		return e.nameOfAudience(0) + " (no policies)"
	}
	names := make([]string, len(e.Audiences))
	for i := range names {
		names[i] = e.nameOfAudience(i)
	}
	return strings.Join(names, ", ")
}

// nameOfAudience says of the first, who is anyone, whether it needs a token.
func (e *Exposure) nameOfAudience(position int) string {
	name := e.Audiences[position].Name
	if position == 0 && name == authz.Anyone && e.Login.Type == toolhive.AuthOIDC {
		return name + " with a token"
	}
	return word(name)
}

// rowsOf returns a row for each backend tool that a call reaches, or one if it reaches none.
func (e *Exposure) rowsOf(tool *ExposedTool) [][]string {
	name := word(tool.Name)
	if tool.Type != FromBackend {
		name += " (" + string(tool.Type) + ")"
	}
	callers := cmp.Or(e.audiencesWith(tool, isCallable), tool.whoElse())
	limited := e.audiencesWith(tool, func(grant authz.Grant) bool { return grant.ByArguments })
	if len(tool.reach) == 0 {
		return [][]string{{e.String(), name, "", "", callers, limited}}
	}
	rows := make([][]string, len(tool.reach))
	for i, t := range tool.reach {
		image := ""
		if e.Images[t.Backend.Name] != "" {
			image = address(e.Images[t.Backend.Name])
		}
		rows[i] = []string{e.String(), name, word(t.Origin()), image, callers, limited}
	}
	return rows
}

// whoElse says who can call a tool that no audience can.
func (t *ExposedTool) whoElse() string {
	if t.otherCallers {
		return "no audience, but perhaps other callers"
	}
	return "nobody"
}

// audiencesWith names those whose grant of a tool passes a test, or returns "". The first
// audience is in no group, so if it passes, all do but those that are then named.
func (e *Exposure) audiencesWith(tool *ExposedTool, test func(authz.Grant) bool) string {
	anyone := test(tool.grants[0])
	var differing []string
	for i, grant := range tool.grants {
		if test(grant) != anyone {
			differing = append(differing, e.nameOfAudience(i))
		}
	}
	switch {
	case !anyone:
		return strings.Join(differing, ", ")
	case len(differing) == 0:
		return e.nameOfAudience(0)
	default:
		return e.nameOfAudience(0) + " except " + strings.Join(differing, ", ")
	}
}

// Text writes the tables, the remarks, and then a summary.
func (v *Inventory) Text(p *Page) {
	for _, table := range v.tables() {
		w := tabwriter.NewWriter(p, 0, 0, 3, ' ', 0)
		_, _ = fmt.Fprintln(w, strings.ToUpper(strings.Join(table[0], "\t"))) // A Page takes every write.
		for _, row := range table[1:] {
			for i, cell := range row {
				row[i] = Line(cmp.Or(cell, "-"))
			}
			_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
		}
		_ = w.Flush()
		p.line(plain, "")
	}
	for _, remark := range v.remarks() {
		p.line(plain, "%s", remark)
	}
	colour := bold
	if !v.Complete {
		colour = yellow
	}
	p.line(colour, "%s", v.summary())
}

// Markdown writes a summary, the tables and the remarks. All text from users and backends is in code spans.
func (v *Inventory) Markdown(p *Page) {
	p.WriteString("### vMCP access\n\n" + v.summary() + "\n")
	for _, table := range v.tables() {
		p.WriteString("\n| " + strings.Join(table[0], " | ") + " |\n" + strings.Repeat("|---", len(table[0])) + "|\n")
		for _, row := range table[1:] {
			for i, cell := range row {
				// A table is split into cells before its code spans are read.
				row[i] = strings.ReplaceAll(codeSpan(cell), "|", `\|`)
			}
			p.WriteString("| " + strings.Join(row, " | ") + " |\n")
		}
	}
	p.WriteString("\n")
	for _, remark := range v.remarks() {
		p.WriteString("- " + codeSpan(remark) + "\n")
	}
}

// codeSpan returns Markdown that shows s as it is. A backtick is escaped as the characters that are not printable are.
func codeSpan(s string) string {
	if s == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(Line(s), "`", `\x60`) + "`"
}
