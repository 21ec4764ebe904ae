package vmcptest

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A verdict is what comes of one expectation. The zero value means that it holds.
type verdict struct {
	// failures are sentences, one for each way in which it is broken.
	failures []string
	// doubt is a clause that says why it is not known to hold.
	doubt string
}

// has holds if the caller's list has every tool that the pattern names. A wildcard passes
// over backends' tools that the vMCP serves to nobody, but must be left with one.
func has(p pattern, offers []offer) verdict {
	named := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return !p.covers(o.Served) })
	isBeside := func(o offer) bool { return !o.isServed && (o.Composite == nil || p.IsLiteral()) }
	if slices.ContainsFunc(named, func(o offer) bool { return o.isServed }) {
		named = slices.DeleteFunc(named, isBeside)
	}
	if doubt := p.doubt(); doubt != "" {
		return verdict{doubt: doubt}
	}
	if len(named) == 0 {
		return verdict{failures: []string{fmt.Sprintf("Expected the caller to have %s, but the vMCP has no tool of that name.", p)}}
	}
	var v verdict
	for _, o := range named {
		switch {
		case o.doubt != "":
			v.doubt = o.doubt
		case !o.Listed:
			v.failures = append(v.failures, fmt.Sprintf("Expected the caller to have %s, but it is %s.", text.Quote(o.Name), o.Refusal))
		}
	}
	return v
}

// lacks holds if the caller can call no tool that the pattern covers, and no composite that runs one.
func lacks(p pattern, offers []offer) verdict {
	v := verdict{doubt: p.doubt()}
	for _, o := range offers {
		how := o.reaches(p)
		switch {
		case how == "":
		case o.doubt != "":
			v.doubt = o.doubt
		case o.Callable:
			v.failures = append(v.failures, fmt.Sprintf("Expected the caller to lack %s, but it can call %s.", p, how))
		}
	}
	return v
}

// reaches says how a call of the offer reaches a tool that a pattern covers, or returns "" if it does not.
func (o *offer) reaches(p pattern) string {
	call := text.Quote(o.Name)
	if !o.Listed {
		call += " with some arguments"
	}
	switch {
	case o.Tool != nil && p.covers(o.Served) && !p.Matches(o.Name):
		return fmt.Sprintf("%s, which is %s", call, o.Tool)
	case p.covers(o.Served):
		return call
	case o.Composite == nil:
		return ""
	}
	for t := range o.Composite.Runs {
		if p.covers(surface.Served{Name: t.Name, Tool: t}) {
			return fmt.Sprintf("%s, which runs %s", call, t)
		}
	}
	return ""
}

// agreed joins the verdicts of the readings of a release that is not known.
func agreed(verdicts []verdict) verdict {
	newest := verdicts[0]
	for _, other := range verdicts[1:] {
		if (len(other.failures) > 0) != (len(newest.failures) > 0) {
			return verdict{doubt: "releases of ToolHive differ in it, and which applies is not known (see --toolhive-version)"}
		}
		if newest.doubt == "" {
			newest.doubt = other.doubt
		}
	}
	return newest
}
