package report

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// Fixed is what --fix did, or in a dry run would do.
type Fixed struct {
	DryRun bool `json:"dryRun"`
	// Findings are those that were fixed, with the positions that they had.
	Findings []Finding   `json:"findings"`
	Files    []FixedFile `json:"files"`
	// Left is set if some finding remains.
	Left bool `json:"-"`
}

// A FixedFile is the change to one file, as a unified diff.
type FixedFile struct {
	File string `json:"file"`
	Diff string `json:"diff"`
}

// Diffs describes some changes.
func Diffs(changes []manifest.FileChange) []FixedFile {
	var files []FixedFile
	for _, change := range changes {
		files = append(files, FixedFile{change.Path, unifiedDiff(change.Path, endedLines(change.Before), endedLines(change.After))})
	}
	return files
}

func (p *Page) diffs(files []FixedFile) {
	for _, file := range files {
		for line := range strings.Lines(file.Diff) {
			tint := map[byte]colour{'+': green, '-': red, '@': faint}[line[0]]
			p.line(tint, "%s", strings.TrimSuffix(line, "\n"))
		}
		p.line(plain, "")
	}
}

func linesOf(data []byte) []string { return slices.Collect(strings.Lines(string(data))) }

// endedLines gives every line the same ending, the last one included.
func endedLines(data []byte) []string {
	lines := linesOf(data)
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, "\r\n") + "\n"
	}
	return lines
}

// Text writes the diff, and a summary.
func (f *Fixed) Text(p *Page) error {
	p.diffs(f.Files)
	fixed := text.Count(len(f.Findings), "finding") + " in " + text.Count(len(f.Files), "file")
	switch {
	case len(f.Files) == 0:
		p.line(bold, "Fixed nothing.")
	case f.DryRun:
		p.line(bold, "Would fix %s. Nothing was written, so they are among the findings below.", fixed)
	case f.Left:
		p.line(bold, "Fixed %s. The findings below are left for you.", fixed)
	default:
		p.line(bold, "Fixed %s.", fixed)
	}
	if slices.ContainsFunc(f.Findings, func(f Finding) bool { return f.Rule.Rule().FixHidesNewcomers }) {
		p.Notes([]string{"With defaultToolVisibility: deny, a member of the group that is defined elsewhere is hidden until you give it an entry in aggregation.tools."})
	}
	p.line(plain, "")
	return nil
}
