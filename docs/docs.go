// Package docs gives the command line the manual's entry for each rule.
package docs

import (
	_ "embed" // It embeds rules.md.
	"regexp"
	"strings"
)

//go:embed rules.md
var rules string

var link = regexp.MustCompile(`\[([^\[\]]+)\]\([\w./-]*(?:#[\w-]+)?\)`)

// Rule returns the Markdown of a rule's section without its heading, or "" if there is none.
// Links are reduced to their text, since the pages that they lead to are not where it is shown.
func Rule(id string) string {
	_, section, _ := strings.Cut(strings.ReplaceAll(rules, "\r\n", "\n"), "\n## "+id+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return link.ReplaceAllString(strings.TrimSpace(section), "$1")
}
