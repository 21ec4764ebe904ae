package client

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// ServedMismatch is the rule served-mismatch. It guards against our own model being wrong, as it may
// be on a release of ToolHive that we have never seen, or about a backend that answers us and not the
// vMCP.
func ServedMismatch(facts *facts.Facts) []finding.Finding {
	if len(facts.Mismatches) == 0 {
		return nil
	}
	names := map[tooldiff.MismatchKind][]string{}
	var parts []finding.Part
	var causes []string
	for _, m := range facts.Mismatches {
		names[m.Kind] = append(names[m.Kind], m.Name)
		parts = append(parts, finding.Part{Name: m.Name, Key: m.Name})
		if cause := likelyCause(facts, m); !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	var clauses []string
	for kind, verb := range []string{tooldiff.Missing: "lacks", tooldiff.Unexpected: "also lists", tooldiff.OtherHints: "gives other hints for"} {
		if tools := names[tooldiff.MismatchKind(kind)]; len(tools) > 0 {
			clauses = append(clauses, "it "+verb+" "+text.QuoteAll(tools))
		}
	}
	if facts.Config.VMCP.Standalone {
		// Only vmcp-guard test runs a configuration file. Its backends are stand-ins, so the cause is the program.
		return []finding.Finding{{
			Place: facts.Config.In(toolhive.ConfigPath), Parts: parts,
			Message: fmt.Sprintf("the program does not list what we predict of ToolHive %s: %s.", facts.Config.Release.Version(), text.Clauses(clauses)),
			Remedy:  "If it is of another release, this is what a change to that one would do. If not, trust the program.",
		}}
	}
	return []finding.Finding{{
		Place: facts.Config.In(toolhive.ConfigPath), Parts: parts,
		Message: fmt.Sprintf("the running vMCP does not list what we predict: %s. Most likely, %s.", text.Clauses(clauses), text.Clauses(causes)),
		Remedy:  "Read the vMCP's log, and check which ToolHive release vmcp-guard assumes. Until they agree, trust the running list.",
	}}
}

// likelyCause returns a clause that guesses why a tool is not as predicted.
func likelyCause(facts *facts.Facts, m tooldiff.Mismatch) string {
	t := facts.Named(m.Name)
	isComposite := slices.ContainsFunc(facts.Composites, func(c *surface.Composite) bool { return c.Name == m.Name })
	switch {
	case m.Kind == tooldiff.Missing && isComposite:
		return "it drops a composite whose step it cannot resolve, or whose hints it refuses"
	case m.Kind == tooldiff.Missing && t != nil:
		return fmt.Sprintf("it cannot list backend %s as we can, over credentials, a NetworkPolicy or a health check, or it drops a tool over its schema", text.Quote(t.Backend.Name))
	case m.Kind == tooldiff.Unexpected && t != nil && t.Hidden == surface.ByDefault:
		return fmt.Sprintf("it runs a ToolHive from before %s, which ignores %s", release.DefaultVisibility.Since(), toolhive.VisibilityPath.Key)
	case m.Kind == tooldiff.Unexpected && t == nil && !isComposite:
		return "a backend shows it other tools than it shows us, or its pod runs an older configuration"
	default:
		return fmt.Sprintf("its pod runs an older configuration, or it does not behave as ToolHive %s does", facts.Config.Release.Version())
	}
}
