package vmcptest

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A pattern names some tools of one vMCP.
type pattern struct {
	surface.Glob
	in *surface.Surface
	// byAnyName is set if it also goes by the names that clients do not see.
	byAnyName bool
}

// served returns a pattern for what a client asks for. It goes by final names and, if it has a dot, by <backend>.<own name>.
func served(glob surface.Glob, in *surface.Surface) pattern { return pattern{Glob: glob, in: in} }

// forbidden returns a pattern for what a caller must lack. It also goes by a tool's own name, with and without
// the prefix, so that a rename does not take the tool out of the test. One tool's exact final name means that tool alone.
func forbidden(glob surface.Glob, in *surface.Surface) pattern {
	isExact := in.Named(string(glob)) != nil || in.CompositeNamed(string(glob)) != nil
	return pattern{Glob: glob, in: in, byAnyName: !isExact}
}

func (p pattern) String() string { return text.Quote(string(p.Glob)) }

func (p pattern) hasDot() bool { return strings.Contains(string(p.Glob), ".") }

func (p pattern) covers(tool surface.Served) bool {
	switch t := tool.Tool; {
	case p.Matches(tool.Name):
		return true
	case t == nil:
		return false
	case p.byAnyName:
		return p.MatchesTool(t)
	default:
		return p.hasDot() && p.Matches(t.Origin())
	}
}

// doubt returns a clause that names an unknown tool list in which the pattern could match, or "".
func (p pattern) doubt() string {
	if c := p.in.CompositeNamed(string(p.Glob)); len(p.in.Backends) == 0 && (c == nil || c.Absence() != "") {
		return "none of the vMCP's backends is among the files"
	}
	for _, b := range p.in.Backends {
		if isUnknown(b) && (p.mayMatchIn(b.Name) && p.in.Matters(b) || p.matchesCompositeNamedLike(b)) {
			return describeUnknown(b)
		}
	}
	for _, entry := range p.in.Config.Entries {
		isLeftOut := func(out resolve.LeftOut) bool { return out.Ref.Name == entry.Workload }
		isAbsent := p.in.Backend(entry.Workload) == nil && !slices.ContainsFunc(p.in.Config.LeftOut, isLeftOut)
		if isAbsent && !entry.ExcludeAll && !p.in.Config.VMCP.Standalone && p.mayMatchIn(entry.Workload) {
			return fmt.Sprintf("the vMCP has an entry for %s, which is not among the files", text.Quote(entry.Workload))
		}
	}
	return ""
}

// mayMatchIn is false if no tool of a backend can match, or take the name of one that does.
func (p pattern) mayMatchIn(backend string) bool {
	switch {
	case p.in.Config.Strategy != toolhive.Prefix, p.MayStartWith(p.in.PrefixOf(backend)):
		return true
	case p.hasDot():
		return p.MayStartWith(backend + ".")
	default:
		return p.byAnyName
	}
}

// matchesCompositeNamedLike reports whether the pattern matches a composite, and a tool of a
// backend could have the name of any composite. The vMCP would then drop them all.
func (p pattern) matchesCompositeNamedLike(b *surface.Backend) bool {
	matches := func(c *surface.Composite) bool { return p.Matches(c.Name) }
	isNamedLike := func(c *surface.Composite) bool { return p.in.CouldSupply(b.Name, c.Name) }
	return p.in.Hides(b) == surface.NotHidden && slices.ContainsFunc(p.in.Composites, matches) && slices.ContainsFunc(p.in.Composites, isNamedLike)
}

// mayMatch is false if the pattern surely matches no backend's tool and no composite.
func (p pattern) mayMatch() bool {
	isCovered := func(o offer) bool { return p.covers(o.Served) }
	return slices.ContainsFunc(everyTool(p.in), isCovered) || slices.ContainsFunc(p.in.Backends, p.mayMatchUnlisted) || p.doubt() != ""
}

// mayMatchUnlisted reports whether the pattern may match a tool that a backend has, and that is not in its list.
func (p pattern) mayMatchUnlisted(b *surface.Backend) bool {
	matches := func(own string) bool { return p.MatchesOwn(b, own) }
	return slices.ContainsFunc(b.Catalog.Withheld, matches) || isUnknown(b) && p.mayMatchIn(b.Name)
}
