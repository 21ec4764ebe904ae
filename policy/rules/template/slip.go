// The part of template-type that warns of templates which run, but do not say what was meant.

package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	tmplparse "text/template/parse"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
)

func (c typeCheck) reportSlips(t *workflow.Template, slips []tmpltype.Slip) {
	for _, slip := range slips {
		if c.found.Full() || !c.slipMatters(t, slip) {
			continue
		}
		detail := finding.Key(fmt.Sprint(slip.Kind), slip.Node.String())
		if !c.found.First(finding.PlaceTopic(t.Place), detail) {
			continue
		}
		f := describeSlip(slip)
		f.Advisory = true
		if fixed := c.withoutSlip(t.Template, slip); c.isSafeRewrite(t, fixed) {
			f.Remedy = writeRemedy(fixed)
			f.Fixes = rewriteFix(t, fixed, slip.Kind == tmpltype.PrintsLargeInteger)
		}
		c.add(t, detail, f)
	}
}

// Few schemas bound their integers, so a name is often the only sign of how large one gets.
var (
	smallQuantity = regexp.MustCompile(`(?i)(limit|page|size|depth|level|priority|number|index|offset|head|tail|lines?|results|retries|port|top_?k|seconds|minutes|hours?|days?|weeks?|months?|years?)$`)
	largeQuantity = regexp.MustCompile(`(^|[_-])(?i:id|ts|timestamp|epoch|bytes)$|[a-z](Id|ID|Timestamp|Bytes)$`)
)

func (c typeCheck) slipMatters(t *workflow.Template, slip tmpltype.Slip) bool {
	switch slip.Kind {
	case tmpltype.PrintsMissing:
		return slip.Path != nil && !t.Fallback && !c.misreads(t)
	case tmpltype.PrintsLargeInteger:
		name := ""
		if len(slip.Path) > 0 {
			name = slip.Path[len(slip.Path)-1]
		}
		if c.want(t) == tmpltype.WantInteger {
			return !staysSmall(c.conversions[t.Argument].schema) && !smallQuantity.MatchString(name)
		}
		return c.want(t) == tmpltype.WantText && largeQuantity.MatchString(name)
	default:
		return true
	}
}

func describeSlip(slip tmpltype.Slip) finding.Finding {
	expression := text.Quote(slip.Node.String())
	switch slip.Kind {
	case tmpltype.PrintsMissing:
		return finding.Finding{
			Message: fmt.Sprintf(`%s renders "<no value>" or the like when %s is absent.`, expression, text.Quote(describePath(slip.Path))),
			Remedy:  guardRemedy,
		}
	case tmpltype.PrintsMap:
		return finding.Finding{
			Message: fmt.Sprintf(`%s prints a map in Go's notation, as in "map[a:1]", which is not JSON.`, expression),
			Remedy:  "Print it with json, or read one of its fields.",
		}
	case tmpltype.PrintsLargeInteger:
		return finding.Finding{
			Message: fmt.Sprintf(`%s prints 1234567 as "1.234567e+06", since numbers from callers and tools are float64.`, expression),
			Remedy:  "Print it with json.",
		}
	case tmpltype.BadFormat:
		return finding.Finding{
			Message: fmt.Sprintf(`in %s, the format does not suit the arguments, so the text would hold a complaint such as "%%!d(float64=3)".`, expression),
			Remedy:  "Use %v, or %.0f for a whole number from a caller or a tool.",
		}
	default:
		word, _ := slip.Node.(*tmplparse.StringNode)
		f := finding.Finding{
			Message: fmt.Sprintf("the template compares %s with %s, but that %s can only be %s.",
				text.Quote(describePath(slip.Path)), text.Quote(word.Text), slip.Vocabulary.Name, strings.ReplaceAll(text.QuoteAll(slip.Vocabulary.Words), " and ", " or ")),
			Remedy: "Compare it with a value that it can have.",
		}
		if slices.Contains(stepStatuses, meantWord(word.Text, stepStatuses)) && slip.Vocabulary.Others != nil {
			f.Remedy = `A step is "skipped" only by its condition, and a "failed" one ends the call unless it has onError.action: continue.`
		}
		return f
	}
}

// withoutSlip returns the source with a slip corrected, or "".
func (c typeCheck) withoutSlip(t *tmpl.Template, slip tmpltype.Slip) string {
	if !c.affordsRewrite(t.Source) {
		return ""
	}
	switch node := slip.Node.(type) {
	case *tmplparse.ActionNode:
		if slip.Kind == tmpltype.PrintsMap || slip.Kind == tmpltype.PrintsLargeInteger {
			return t.ThroughJSON(node)
		}
	case *tmplparse.StringNode:
		if meant := meantWord(node.Text, slip.Vocabulary.Words); meant != "" {
			return t.ReplaceString(node, meant)
		}
	}
	return ""
}

// synonyms holds what other workflow engines call a step's status, and what people call an answer.
var synonyms = map[string]string{
	"success": "completed", "succeeded": "completed", "successful": "completed", "ok": "completed", "done": "completed",
	"error": "failed", "failure": "failed", "errored": "failed", "skip": "skipped",
	"accepted": "accept", "approve": "accept", "approved": "accept", "yes": "accept",
	"declined": "decline", "reject": "decline", "rejected": "decline", "no": "decline",
	"canceled": "cancel", "cancelled": "cancel",
}

// meantWord returns the one of some words that was most likely meant, or "".
func meantWord(written string, words []string) string {
	lower := strings.ToLower(written)
	for _, word := range []string{lower, synonyms[lower]} {
		if slices.Contains(words, word) {
			return word
		}
	}
	nearest, _ := text.Nearest(lower, slices.Values(words))
	return nearest
}

// checkBraces warns of a reference that is written as plain text.
func (c typeCheck) checkBraces(t *workflow.Template) {
	braced := c.braced(t)
	if braced == "" {
		return
	}
	f := finding.Finding{
		Message:  fmt.Sprintf("%s would be used as it is written: only what stands between {{ and }} is filled in.", text.Quote(t.Source)),
		Remedy:   `Write a Go template, such as "{{.params.name}}".`,
		Advisory: true,
	}
	if fixed := c.repair(t, tmpl.Parse(braced)); fixed != "" {
		f.Remedy = writeRemedy(fixed)
		f.Fixes = rewriteFix(t, fixed, false)
	}
	c.add(t, "braces", f)
}

// braced returns a string with its plain-text references written as actions, or "" if it has none.
func (c typeCheck) braced(t *workflow.Template) string {
	if !tmpl.MayHaveUnbraced(t.Source) || !c.affordsRewrite(t.Source) {
		return ""
	}
	isMeant := func(keys []string) bool {
		switch _, isStep := c.IDs[keys[1]]; keys[0] {
		case "params":
			return c.Params.Property(keys[1]) != nil || strings.ContainsAny(t.Source, "${")
		case "steps":
			return isStep
		case "forEach":
			return t.Inner
		default:
			return keys[1] == "id"
		}
	}
	return tmpl.Unbraced(t.Source, isMeant)
}

// describePath writes the keys that lead to a value, for a message.
func describePath(keys []string) string {
	return strings.ReplaceAll("."+strings.Join(keys, "."), ".[]", "[]")
}
