package facts

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// Aliases are the names that a policy or a rate limit may use for a tool by mistake.
type Aliases struct {
	// Former returns the served tools by each name that they have before an override or a prefix.
	Former func() map[string][]surface.Served
	// Renamed returns the served tools that the change under review renames, by the name that they had.
	Renamed func() map[string][]surface.Served

	vmcp *surface.Surface
}

func newAliases(facts *Facts, beforeRename *surface.Surface) *Aliases {
	return &Aliases{
		Former:  sync.OnceValue(func() map[string][]surface.Served { return indexFormerNames(facts) }),
		Renamed: sync.OnceValue(func() map[string][]surface.Served { return indexRenames(beforeRename, facts.Surface) }),
		vmcp:    facts.Surface,
	}
}

// indexFormerNames spells each of a tool's earlier names in four ways: with no prefix, with the vMCP's
// prefix, with the default prefix, and as a step would. It keeps those that some restriction could mean.
func indexFormerNames(facts *Facts) map[string][]surface.Served {
	tools := map[string][]surface.Served{}
	limited := facts.LimitedTools()
	policies := facts.Policies
	mayBeMeant := func(name string) bool {
		_, hasLimit := limited[name]
		return hasLimit || policies != nil && policies.Set != nil && (policies.HasPatterns() || policies.Names(name))
	}
	for _, b := range facts.Backends {
		prefixes := text.Distinct([]string{"", facts.PrefixOf(b.Name), b.Name + "_", b.Name + "."})
		originals := namesBehindProxy(b)
		for t := range b.All {
			if !t.Shown() {
				continue
			}
			served := surface.Served{Name: t.Name, Hints: t.Hints, Tool: t}
			for _, bare := range slices.Compact([]string{originals.of(t), t.Listed.Name, t.Renamed}) {
				for _, prefix := range prefixes {
					if !mayBeMeant(prefix + bare) {
						continue
					}
					name := prefix + bare
					if name != t.Name && !slices.Contains(lastOf(tools[name]), served) {
						tools[name] = append(tools[name], served)
					}
				}
			}
		}
	}
	return tools
}

// lastOf returns a slice of the last item, which is empty if there is none.
func lastOf[T any](items []T) []T { return items[max(len(items)-1, 0):] }

// originalNames maps the names that a backend's own tool config gives to those that its server uses.
type originalNames map[string]string

func namesBehindProxy(b *surface.Backend) originalNames {
	if b.ToolConfig == nil {
		return nil
	}
	names := originalNames{}
	for original, override := range b.ToolConfig.Spec.ToolsOverride {
		names[override.Name] = max(names[override.Name], original)
	}
	return names
}

func (n originalNames) of(t *surface.Tool) string { return cmp.Or(n[t.Listed.Name], t.Listed.Name) }

// indexRenames returns the tools that after serves under another name than before did, by that former name.
func indexRenames(before, after *surface.Surface) map[string][]surface.Served {
	if before == nil {
		return nil
	}
	formerName := map[toolIdentity]string{}
	for identity, served := range servedByIdentity(before) {
		formerName[identity] = served.Name
	}
	renames := map[string][]surface.Served{}
	for identity, served := range servedByIdentity(after) {
		if name, known := formerName[identity]; known && name != served.Name {
			renames[name] = append(renames[name], served)
		}
	}
	return renames
}

// A toolIdentity is a key that no rename changes. A composite's has no backend.
type toolIdentity struct{ backend, name string }

// servedByIdentity yields the tools that clients can call.
func servedByIdentity(s *surface.Surface) iter.Seq2[toolIdentity, surface.Served] {
	return func(yield func(toolIdentity, surface.Served) bool) {
		originals := memo.Func(namesBehindProxy)
		for served := range s.EachReachable {
			var identity toolIdentity
			if t := served.Tool; t != nil {
				identity = toolIdentity{t.Backend.Name, originals(t.Backend).of(t)}
			} else if served.Composite != nil {
				identity.name = served.Composite.Identity
			}
			if !yield(identity, served) {
				return
			}
		}
	}
}

// KnownAs returns the served tools that a name was most likely meant for, and does not reach.
func (a *Aliases) KnownAs(name string) []surface.Served {
	renamed := a.Renamed()[name]
	if len(renamed) > 0 || a.vmcp.Named(name) != nil || a.vmcp.CompositeNamed(name) != nil {
		return renamed
	}
	return a.Former()[name]
}

// UnseenHolderOf returns a backend that may serve, under a name, a tool which we have not seen, or nil.
func (a *Aliases) UnseenHolderOf(name string) *surface.Backend {
	for _, b := range a.vmcp.Suppliers(name) {
		if a.vmcp.Hides(b) == surface.NotHidden && strings.HasPrefix(name, leadingText(a.vmcp.Config, b.Name)) {
			return b
		}
	}
	return nil
}
