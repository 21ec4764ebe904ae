package client

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// ToolText is the rule tool-text. It guards against text that a model reads and a reviewer cannot see.
// Instructions can be hidden in it.
func ToolText(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	invisibleIn := func(entry surface.Served) string {
		tool := tooldiff.NewTool(entry)
		return findInvisible(entry.Name, tool.Definition())
	}
	for _, b := range facts.Backends {
		var tools []surface.Served
		var clauses []string
		for t := range b.All {
			suspect := t.Listed.HidesText || !text.IsWord(t.Name) || overrideHidesText(t)
			if !suspect || !t.Shown() {
				continue
			}
			entry := surface.Served{Name: t.Name, Tool: t}
			if clause := invisibleIn(entry); clause != "" {
				tools = append(tools, entry)
				clauses = append(clauses, clause)
			}
		}
		if len(tools) > 0 {
			f := invisibleFinding(facts.Config.In(toolhive.AggregationPath), finding.Key("backend", b.Name), clauses)
			f.Remedy = fmt.Sprintf("Hide the tool until you trust backend %s or its override.", text.Quote(b.Name))
			f.Lookup = &finding.Lookup{Purpose: "To see the text, escaped", Command: []string{"tools"}}
			// A name that hides text cannot be typed, and the list of tools shows it.
			if name := tools[0].Name; text.IsWord(name) {
				f.Lookup.Command = append(f.Lookup.Command, "--tool", name)
			}
			f.Parts = finding.PartsOf(tools)
			f.Doubt = finding.DoubtOfList(b)
			r.Add(f)
		}
	}
	for _, w := range facts.Workflows {
		c := w.Composite
		if c.Dropped != surface.Kept {
			continue
		}
		if clause := invisibleIn(surface.Served{Name: c.Name, Composite: c}); clause != "" {
			r.Add(invisibleFinding(c.Place, finding.Key("composite", c.Identity), []string{clause}))
		}
	}
	return r.Findings()
}

func overrideHidesText(t *surface.Tool) bool {
	override := t.Overridden()
	return text.FindInvisible(override.Description) != "" || text.FindInvisible(override.Annotations.Title) != ""
}

func invisibleFinding(place toolhive.Place, identity string, clauses []string) finding.Finding {
	return finding.Finding{
		Place: place, Key: identity, Remedy: "Remove the characters.",
		Message: text.Clauses(clauses) + ". A model reads such text, and a reviewer cannot see it.",
	}
}

// findInvisible returns a clause about the first text of a tool that has invisible characters, or "".
func findInvisible(name string, definition catalog.Definition) string {
	for _, field := range []struct{ name, found string }{
		{"name", text.FindInvisible(name)},
		{"title", text.FindInvisible(definition.Title)},
		{"description", text.FindInvisible(definition.Description)},
		{"input schema", text.FindInvisibleInJSON(definition.InputSchema)},
		{"output schema", text.FindInvisibleInJSON(definition.OutputSchema)},
	} {
		if field.found != "" {
			return fmt.Sprintf("the %s of %s has %s", field.name, text.Quote(name), field.found)
		}
	}
	return ""
}
