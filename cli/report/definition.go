package report

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// KeepOnly drops every tool that has another name, and every vMCP that is left with none.
// It fills in the definitions of the tools that remain, and reports whether any does.
func (t *Tools) KeepOnly(name string) bool {
	for i := range t.Servers {
		s := &t.Servers[i]
		s.Tools = withDefinitions(s.Tools, name)
		s.BehindOptimizer = withDefinitions(s.BehindOptimizer, name)
		s.Absent = withDefinitions(s.Absent, name)
	}
	t.Servers = slices.DeleteFunc(t.Servers, func(s Served) bool { return len(s.allTools()) == 0 })
	return len(t.Servers) > 0
}

func (s *Served) allTools() []Tool { return slices.Concat(s.Tools, s.BehindOptimizer, s.Absent) }

// withDefinitions returns the tools of one name, with their text and schemas.
func withDefinitions(tools []Tool, name string) []Tool {
	var named []Tool
	for _, t := range tools {
		if t.Name != name {
			continue
		}
		definition := t.source.Definition()
		t.Title = definition.Title
		t.Description = definition.Description
		if definition.InputSchema != "" {
			t.InputSchema = jsontext.Value(definition.InputSchema)
		}
		if definition.OutputSchema != "" {
			t.OutputSchema = jsontext.Value(definition.OutputSchema)
		}
		named = append(named, t)
	}
	return named
}

// Definitions writes each tool that KeepOnly has left, in full.
func (t *Tools) Definitions(p *Page) {
	for i, s := range t.Servers {
		if i > 0 {
			p.line(plain, "")
		}
		for _, tool := range s.allTools() {
			p.table(s.String(), []Tool{tool})
			p.section("Title", tool.Title)
			p.section("Description", tool.Description)
			p.section("Input schema", indented(tool.InputSchema))
			p.section("Output schema", indented(tool.OutputSchema))
		}
		p.Notes(s.caveats())
	}
	p.Notes(t.Notes)
}

// section indents text from a backend, so that none of its lines can pass for one of ours.
func (p *Page) section(title, content string) {
	if content == "" {
		return
	}
	p.line(bold, "%s:", title)
	for line := range strings.Lines(content) {
		// A long line is split, because Line would cut off its end.
		for piece := range slices.Chunk([]rune(strings.TrimSuffix(line, "\n")), maxLine/2) {
			p.line(plain, "    %s", string(piece))
		}
	}
}

func indented(schema jsontext.Value) string {
	schema = schema.Clone()
	_ = schema.Indent(jsonutil.Lenient, jsontext.WithIndent("  ")) // On an error it stays as it was written.
	return string(schema)
}
