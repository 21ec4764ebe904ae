package guardrail

import (
	"errors"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// A judge finds the breaches of one vMCP, and their causes.
type judge struct {
	cache  *Cache
	vmcp   *surface.Surface
	server Server
	tools  []surface.Served
	// sizes are in the order of tools. They are nil if no expression reads them.
	sizes []int
	// inputs holds those that were asked for.
	inputs map[hintSource]*input
}

// input returns what expressions are shown, with the tools' hints from one source.
func (j *judge) input(source hintSource) *input {
	if j.inputs[source] == nil {
		tools := make([]Tool, len(j.tools))
		for i, served := range j.tools {
			tools[i] = source.describe(j.vmcp, served)
		}
		server := j.server
		for i, size := range j.sizes {
			tools[i].Bytes = size
			server.Bytes += size
		}
		j.inputs[source] = newInput(j.cache, server, tools)
	}
	return j.inputs[source]
}

func sizesOf(tools []surface.Served) []int {
	sizes := make([]int, len(tools))
	for i, served := range tools {
		tool := tooldiff.NewTool(served)
		sizes[i] = tool.Bytes()
	}
	return sizes
}

// withoutTools returns an input in which "tools" is empty.
func (j *judge) withoutTools() *input { return newInput(j.cache, j.server, nil) }

// resultOf judges a guardrail that applies.
func (j *judge) resultOf(g *Guardrail, matchErr error) Result {
	result := Result{Guardrail: g, MatchErr: matchErr, Server: j.serverBreach(g), Tool: j.toolBreach(g)}
	for _, breach := range []*Breach{result.Server, result.Tool} {
		if breach != nil && g.match.readsAllTools() && !errors.Is(matchErr, ErrTooCostly) {
			// It may apply only for want of a tool.
			breach.Curable = breach.Curable || matchErr != nil || j.withoutTools().ofServer(g.match).holds()
		}
	}
	return result
}

func (j *judge) serverBreach(g *Guardrail) *Breach {
	in := j.input(g.hints)
	verdict := in.ofServer(g.server)
	if verdict.holds() {
		return nil
	}
	breach := &Breach{Expression: g.server.text, Err: verdict.err}
	if g.server.readsAllTools() && !errors.Is(verdict.err, ErrTooCostly) {
		breach.Curable = verdict.err != nil || !j.withoutTools().ofServer(g.server).holds()
	}
	if verdict.err != nil {
		return breach
	}
	breach.Values = in.valuesIn(g.server, nil)
	if !g.server.readsHints {
		return breach
	}
	breach.Distrusted = j.input(trustingOverrides).ofServer(g.server).holds()
	if j.input(g.hints | trustingSilence).ofServer(g.server).holds() {
		breach.Unhinted = unhintedBackends(j.tools)
	}
	return breach
}

func (j *judge) toolBreach(g *Guardrail) *Breach {
	in := j.input(g.hints)
	failed, err := in.ofEachTool(g.tool)
	if len(failed) == 0 && err == nil {
		return nil
	}
	breach := &Breach{Expression: g.tool.text, Err: err, Offenders: j.toolsAt(failed)}
	if errors.Is(err, ErrTooCostly) {
		return breach
	}
	if g.tool.readsAllTools() {
		alone := j.withoutTools().newRun()
		breach.Curable = !slices.ContainsFunc(failed, func(position int) bool { return alone.evaluate(g.tool, &in.tools[position]).holds() })
	}
	breach.Values = in.valuesIn(g.tool, &in.tools[failed[0]])
	if breach.Runs, err = j.offendingSteps(g, breach.Offenders); err != nil {
		breach.Err = err
	}
	if g.tool.readsHints {
		breach.Distrusted = len(j.curedBy(trustingOverrides, g.tool, failed)) > 0
		breach.Unhinted = unhintedBackends(j.curedBy(g.hints|trustingSilence, g.tool, failed))
	}
	return breach
}

func (j *judge) toolsAt(positions []int) []surface.Served {
	tools := make([]surface.Served, len(positions))
	for i, position := range positions {
		tools[i] = j.tools[position]
	}
	return tools
}

// curedBy returns those of some tools for which an expression would hold with hints from another source.
func (j *judge) curedBy(source hintSource, e *expression, failed []int) []surface.Served {
	stillFailed, err := j.input(source).ofEachTool(e)
	if errors.Is(err, ErrTooCostly) {
		return nil
	}
	return j.toolsAt(slices.DeleteFunc(slices.Clone(failed), func(position int) bool {
		_, found := slices.BinarySearch(stillFailed, position)
		return found
	}))
}

// offendingSteps returns the tools that composites among the offenders run, and that break the
// guardrail: by themselves, or by being all that a composite runs. The only error is ErrTooCostly.
func (j *judge) offendingSteps(g *Guardrail, offenders []surface.Served) ([]*surface.Tool, error) {
	run := j.input(g.hints).newRun()
	breaks := func(tool Tool) bool { return !run.evaluate(g.tool, &tool).holds() }
	var steps []*surface.Tool
	found := map[*surface.Tool]bool{}
	for _, offender := range offenders {
		if offender.Composite == nil {
			continue
		}
		stepless := describeStepless(offender.Composite)
		breaksStepless := breaks(stepless)
		for t := range offender.Composite.Runs {
			step := g.hints.describeTool(t)
			if !found[t] && (breaks(step) || !breaksStepless && breaks(stepless.running(step))) {
				found[t] = true
				steps = append(steps, t)
			}
			if run.cost > maxCost {
				return steps, ErrTooCostly
			}
		}
	}
	return steps, nil
}

// unhintedBackends returns, in order, the backends that do not say of one of the tools, or of one that it runs, whether it is safe.
func unhintedBackends(tools []surface.Served) []string {
	var names []string
	for t := range surface.Reach(tools) {
		if slices.ContainsFunc(catalog.Aspects[:], func(a catalog.Aspect) bool { return t.Listed.Get(a) == catalog.Unset }) {
			names = append(names, t.Backend.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
