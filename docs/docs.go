// Package docs gives the command line the manual's entry for each rule.
package docs

import (
	_ "embed" // It embeds rules.md.
	"strings"
)

//go:embed rules.md
var rules string

// Rule returns the Markdown of a rule's section without its heading, or "" if there is none.
func Rule(id string) string {
	_, section, _ := strings.Cut(strings.ReplaceAll(rules, "\r\n", "\n"), "\n## "+id+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return strings.TrimSpace(section)
}

// RuleURL returns the address of a rule's section, below the module's own path.
func RuleURL(id string) string { return "https://vmcp-guard.dev/vmcp-guard/docs/rules.md#" + id }
