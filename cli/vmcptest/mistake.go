package vmcptest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// findMistake returns the first name in a test that none of its vMCPs can have, with the problem as a sentence.
func findMistake(t *test, vmcps []*judge.Judgement) (at place, problem string) {
	var finalNames, origins []string
	for _, vmcp := range vmcps {
		for _, o := range everyTool(vmcp.Surface) {
			finalNames = append(finalNames, o.Name)
			if o.Tool != nil {
				origins = append(origins, o.Tool.Origin())
			}
		}
	}
	for at, glob := range t.globs {
		if !slices.ContainsFunc(vmcps, func(vmcp *judge.Judgement) bool { return forbidden(glob, vmcp.Surface).mayMatch() }) {
			return at, fmt.Sprintf("%s matches no backend's tool and no composite.%s", text.Quote(string(glob)), cmp.Or(suggest(string(glob), finalNames), describeFiltered(vmcps[0])))
		}
	}
	mayBeCalled := func(vmcp *judge.Judgement) bool { return t.called(vmcp).doubt() != "" }
	if t.Call != "" && !slices.Contains(finalNames, t.Call) && !slices.ContainsFunc(vmcps, mayBeCalled) {
		return t.child("call"), fmt.Sprintf("The vMCP has no composite or tool named %s.%s", text.Quote(t.Call), suggest(t.Call, finalNames))
	}
	for at, tool := range t.backendTools {
		if !slices.Contains(origins, tool) && !slices.ContainsFunc(vmcps, func(vmcp *judge.Judgement) bool { return mayBeUnknown(vmcp, tool) }) {
			return at, fmt.Sprintf("No backend has the tool %s, which must be written as <backend>.<own name>.%s", text.Quote(tool), suggestOrigin(tool, vmcps[0], origins))
		}
	}
	return at, ""
}

// describeFiltered returns a sentence on the backends that were listed through a filter of their own, or "".
func describeFiltered(vmcp *judge.Judgement) string {
	var names []string
	for _, b := range vmcp.Backends {
		if len(b.Catalog.Through.Allow) > 0 && len(b.Catalog.Withheld) == 0 {
			names = append(names, b.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(" The known tools of %s are only those that an MCPToolConfig lets through, so list the server itself to name the others.", text.QuoteAll(names))
}

// backendTools yields each name that stands for a backend's tool.
func (t *test) backendTools(yield func(place, string) bool) {
	for _, tool := range slices.Sorted(maps.Keys(t.results)) {
		if !yield(t.child("results").child(tool), tool) {
			return
		}
	}
	for i, call := range t.calls {
		if !yield(t.child("calls").at(i), call.Tool) {
			return
		}
	}
}

func mayBeUnknown(vmcp *judge.Judgement, tool string) bool {
	for _, b := range vmcp.Backends {
		if isUnknown(b) && strings.HasPrefix(tool, b.Name+".") {
			return true
		}
	}
	return false
}

func suggestOrigin(name string, vmcp *judge.Judgement, origins []string) string {
	for t := range vmcp.Tools {
		if surface.Glob(name).MatchesTool(t) {
			return fmt.Sprintf(" Did you mean %s?", t)
		}
	}
	return suggest(name, origins)
}

func suggest(name string, candidates []string) string {
	if nearest, _ := text.Nearest(name, slices.Values(candidates)); nearest != "" {
		return fmt.Sprintf(" Did you mean %s?", text.Quote(nearest))
	}
	return ""
}
