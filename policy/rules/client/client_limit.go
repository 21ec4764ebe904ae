package client

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// The most tools that clients take in one request.
const (
	maxOpenAITools = 128
	maxGeminiTools = 512
)

// A refusal is one kind of input schema for which clients refuse a whole request.
type refusal struct {
	flaw catalog.Flaws
	key  string
	// schema is "input" or "output", fault follows "the input schema of X", and clients precedes "refuse".
	schema, fault, clients, correction string
}

var refusals = []refusal{
	{catalog.InvalidSchema, "invalid", "input", "is not valid JSON Schema", "Anthropic's API would", "correct the schema"},
	{catalog.InputNotObject, "root type", "input", "has a type other than object", "MCP forbids that, so clients would", "make it an object"},
	{catalog.RootCombinator, "combinator", "input", "has oneOf, anyOf or allOf at its root", "Anthropic's and OpenAI's APIs would", "move that below a property"},
	{catalog.ArrayWithoutItems, "items", "input", "has an array without items", "OpenAI's API, Gemini and VS Code would", "give the array items"},
	{catalog.OddArgumentName, "argument name", "input", "has a property whose name is not 1 to 64 letters, digits, dots, hyphens and underscores", "Anthropic's API would", "rename the property"},
	{catalog.OutputDoesNotCompile, "output", "output", "has a $ref that leads nowhere, or a keyword that does not compile", "Clients on MCP's TypeScript SDK would", "correct the schema"},
}

// A flawedTool is a served tool with a flaw that reaches clients.
type flawedTool struct {
	surface.Served
	flaws catalog.Flaws
}

// Limit is the rule client-limit. It guards against a tool list that the vMCP serves happily, and that
// common clients or model APIs refuse as a whole.
func Limit(facts *facts.Facts) []finding.Finding {
	if facts.Config.Optimizer || facts.ListFails() {
		return nil // Clients get only the optimizer's own two tools, or none.
	}
	count, flawed := surveyServedTools(facts)
	if count > maxOpenAITools || len(flawed) > 0 {
		count, flawed = withoutForbidden(facts, count, flawed)
	}
	var r finding.Report
	if count > maxOpenAITools {
		r.Add(tooManyTools(facts, count))
	}
	for _, kind := range refusals {
		tools := slices.DeleteFunc(slices.Clone(flawed), func(t flawedTool) bool { return !t.flaws.Has(kind.flaw) })
		if len(tools) > 0 {
			r.Add(refusedSchemas(facts, kind, tools))
		}
	}
	return r.Findings()
}

// surveyServedTools counts the tools that clients get, and returns the flawed ones, sorted by name.
func surveyServedTools(facts *facts.Facts) (count int, flawed []flawedTool) {
	wholeSchema := facts.Config.Release.Has(release.WholeSchemaIsServed)
	ofComposites := map[*surface.Composite]catalog.Flaws{}
	for _, w := range facts.Workflows {
		if w.Params.Flaws != 0 {
			ofComposites[w.Composite] = w.Params.Flaws
		}
	}
	for served := range facts.EachReachable {
		count++
		var flaws catalog.Flaws
		switch {
		case served.Composite != nil:
			flaws = ofComposites[served.Composite]
		case served.Tool != nil && wholeSchema:
			flaws = served.Tool.Listed.Flaws.All
		case served.Tool != nil:
			flaws = served.Tool.Listed.Flaws.InCore
		}
		if flaws != 0 {
			flawed = append(flawed, flawedTool{served, flaws})
		}
	}
	slices.SortFunc(flawed, func(a, b flawedTool) int { return strings.Compare(a.Name, b.Name) })
	return count, flawed
}

// withoutForbidden takes away the tools that the policies allow to no caller, since no client gets those.
func withoutForbidden(facts *facts.Facts, count int, flawed []flawedTool) (int, []flawedTool) {
	analysis := facts.Analyzed()
	if analysis == nil {
		return count, flawed
	}
	policies := facts.Policies
	prober := sync.OnceValue(policies.Prober)
	forbidden := func(t flawedTool) bool { return !prober().Callable(policies.ToolOf(t.Served)) && !prober().Exhausted() }
	return count - analysis.Uncallable, slices.DeleteFunc(flawed, forbidden)
}

func tooManyTools(facts *facts.Facts, count int) finding.Finding {
	gemini := ""
	if count > maxGeminiTools {
		gemini = fmt.Sprintf(", and Gemini one with more than %d", maxGeminiTools)
	}
	return finding.Finding{
		Place: facts.Config.In(toolhive.AggregationPath), Key: "count",
		Message: fmt.Sprintf("the vMCP serves %d tools. OpenAI's API and VS Code refuse a request with more than %d%s.", count, maxOpenAITools, gemini),
		Remedy:  "Hide some with filters, split the vMCP, or turn on the optimizer.",
	}
}

func refusedSchemas(facts *facts.Facts, kind refusal, tools []flawedTool) finding.Finding {
	f := finding.Finding{
		Place: facts.Config.In(toolhive.AggregationPath), Key: kind.key,
		Remedy: fmt.Sprintf("Have the server %s, or hide the tool with a filter.", kind.correction),
	}
	var where string
	if first := tools[0]; first.Composite != nil {
		f.Place = first.Composite.Place.Child("parameters")
		f.Remedy = text.Sentence(kind.correction)
		where = describeFlawPlace(catalog.Inspect(first.Composite.Parameters.Raw, nil), kind.flaw)
	} else {
		f.Doubt = finding.DoubtOfList(first.Tool.Backend)
		where = placeOfFlaw(first.Tool.Listed, kind.flaw)
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
		if t.Composite != nil && !f.Involves(t.Composite.Place.Object) {
			f.Related = append(f.Related, t.Composite.Place.Object)
		}
	}
	f.Message = fmt.Sprintf("the %s schema of %s%s %s%s. %s refuse every request that offers %s, whichever tool is wanted.",
		kind.schema, text.Agree(len(names), "", "each of "), text.QuoteAll(names), kind.fault, where, kind.clients, text.Agree(len(names), "it", "one of them"))
	return f
}
