package report

import (
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
)

// Control characters are gone before these apply.
var (
	commandData     = strings.NewReplacer("%", "%25")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// severity is a level's name for GitHub and SARIF.
func severity(level policy.Level) string {
	if level == policy.Deny {
		return "error"
	}
	return "warning"
}

// Annotation writes one workflow command, which GitHub Actions shows beside a pull request's line.
// The kind is error, warning or notice. The position is from the current directory, and may be zero.
// One that is in no file of the repository goes into the message, since GitHub would link to nothing.
func (p *Page) Annotation(kind, title string, at manifest.Position, message string) {
	property := func(value string) string { return commandProperty.Replace(text.Plain(value, maxLine)) }
	properties := "title=" + property(title)
	if file, found := p.inRepository(at.File); found {
		properties = fmt.Sprintf("file=%s,line=%d,col=%d,%s", property(file), max(at.Line, 1), max(at.Column, 1), properties)
	} else if at.File != "" {
		message = at.String() + ": " + message
	}
	fmt.Fprintf(p, "::%s %s::%s\n", kind, properties, commandData.Replace(Line(message)))
}

// GitHubNotes writes sentences that are no findings, as workflow commands.
func (p *Page) GitHubNotes(notes []string) {
	for _, note := range notes {
		p.Annotation("notice", "vmcp-guard", manifest.Position{}, note)
	}
}

// GitHub writes the findings as workflow commands.
func (c *Check) GitHub(p *Page) {
	for _, f := range c.Findings {
		p.Annotation(severity(f.Level), "vmcp-guard "+string(f.Rule), f.fileForCI(), f.String())
	}
	p.GitHubNotes(c.notes())
	p.line(plain, "%s", c.verdict())
}

// GitHub writes a workflow command for each problem, at its own line, and then the calls of its test.
func (t *Tests) GitHub(p *Page) {
	for _, r := range t.Results {
		for _, problem := range r.Problems {
			p.Annotation("error", "vmcp-guard "+string(r.Status), problem.Position, r.subject()+": "+problem.Message)
		}
		if r.Status != Passed {
			for _, line := range r.history() {
				p.line(plain, "    %s", line)
			}
		}
	}
	p.GitHubNotes(t.notes())
	p.line(plain, "%s", t.verdict())
}
