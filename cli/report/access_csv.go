package report

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/each"
)

// csvColumns are in four parts: the vMCP, the tool, the grant, and what is said of them.
var csvColumns = []string{
	"namespace", "vmcp", "variant", "login",
	"tool", "type", "backend", "own_name", "image", "runs",
	"audience", "listed", "depends_on_arguments",
	"complete", "note",
}

// The empty parts of a row.
var noServer, noTool, noGrant = make([]string, 4), make([]string, 6), make([]string, 3)

// CSV writes a row for each vMCP, tool and audience that can call it. A tool that no audience can call
// has one row, and so has each doubt and note. Every row says whether its vMCP's part is complete.
func (v *Inventory) CSV(p *Page) error {
	rows := [][]string{csvColumns}
	remark := func(complete bool, sentence string) []string {
		return csvCells(strconv.FormatBool(complete), sentence)
	}
	if !v.Complete {
		rows = append(rows, slices.Concat(noServer, noTool, noGrant, remark(false, v.summary())))
	}
	for i := range v.Servers {
		e := &v.Servers[i]
		server := csvCells(e.Namespace, e.Name, e.Variant, e.Login.String())
		notes := slices.Concat(e.Doubts, e.notes())
		if len(e.tools) == 0 && len(e.Doubts) == 0 {
			notes = append(notes, "It serves no tool.")
		}
		for _, note := range notes {
			rows = append(rows, slices.Concat(server, noTool, noGrant, remark(e.Complete, note)))
		}
		audiences := make([]string, len(e.Audiences))
		for j, audience := range e.Audiences {
			audiences[j] = csvCell(audience.Name)
		}
		noRemark := remark(e.Complete, "")
		for _, tool := range e.tools {
			cells := e.csvCellsOf(tool)
			for j, grant := range tool.grants {
				if grant.Callable {
					granted := e.granted(tool, grant)
					who := []string{audiences[j], strconv.FormatBool(granted.Listed), strconv.FormatBool(granted.ByArguments)}
					rows = append(rows, slices.Concat(server, cells, who, noRemark))
				}
			}
			if !slices.ContainsFunc(tool.grants, isCallable) {
				rows = append(rows, slices.Concat(server, cells, noGrant, remark(e.Complete, "It can be called by "+tool.whoElse()+".")))
			}
		}
	}
	for _, note := range slices.Concat(v.evidence, v.Notes) {
		rows = append(rows, slices.Concat(noServer, noTool, noGrant, remark(v.Complete, note)))
	}
	return csv.NewWriter(p).WriteAll(rows)
}

// csvCellsOf gives a composite the backends and the images of all that it runs.
func (e *Exposure) csvCellsOf(tool *ExposedTool) []string {
	var backends, images []string
	for _, t := range tool.reach {
		if !slices.Contains(backends, t.Backend.Name) {
			backends = append(backends, t.Backend.Name)
		}
		if image := imageOf(t.Backend); image != "" && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	return csvCells(tool.Name, string(tool.Type), strings.Join(backends, " "), tool.OwnName, strings.Join(images, " "), strings.Join(tool.Runs, " "))
}

func csvCells(values ...string) []string {
	return each.Map(values, csvCell)
}

// formulaStart matches where a spreadsheet would take text for a formula. In many locales it also splits a line at each semicolon.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[-+=@－＋＝＠])`)

// csvCell keeps text on one line, and puts an apostrophe before whatever could start a formula.
func csvCell(value string) string { return formulaStart.ReplaceAllString(Line(value), "$1'$2") }
