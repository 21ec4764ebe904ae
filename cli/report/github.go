package report

import (
	"fmt"
	"strings"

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

// GitHub writes workflow commands, which GitHub Actions shows beside a pull request's lines.
func (c *Check) GitHub(p *Page) {
	command := func(name, properties, message string) {
		fmt.Fprintf(p, "::%s %s::%s\n", name, properties, commandData.Replace(Line(message)))
	}
	for _, f := range c.Findings {
		properties := "title=vmcp-guard " + string(f.Rule)
		if at := f.fileForCI(); at.File != "" {
			properties = fmt.Sprintf("file=%s,line=%d,col=%d,%s", commandProperty.Replace(text.Plain(at.File, maxLine)), at.Line, at.Column, properties)
		}
		command(severity(f.Level), properties, f.String())
	}
	for _, note := range c.notes() {
		command("notice", "title=vmcp-guard", note)
	}
	p.line(plain, "%s", c.verdict())
}
