// The names that a policy or a rate limit may use for a tool by mistake.

package policy

import (
	"cmp"
	"iter"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// indexFormerNames has each tool's names before any override, each with no prefix, with the
// vMCP's, with the default one, and as a step spells it. It leaves out those that no restriction could mean.
func (facts *Facts) indexFormerNames() map[string][]surface.Served {
	tools := map[string][]surface.Served{}
	limited := facts.limitedTools()
	policies := facts.access.policies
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
	for identity, served := range servedByIdentity(before, after) {
		formerName[identity] = served.Name
	}
	renames := map[string][]surface.Served{}
	for identity, served := range servedByIdentity(after, before) {
		if name, known := formerName[identity]; known && name != served.Name {
			renames[name] = append(renames[name], served)
		}
	}
	return renames
}

// A toolIdentity is a key that no rename changes. A composite's has no backend.
type toolIdentity struct{ backend, name string }

// servedByIdentity yields the composites, and the tools of each backend that the other surface may name otherwise.
func servedByIdentity(s, other *surface.Surface) iter.Seq2[toolIdentity, surface.Served] {
	return func(yield func(toolIdentity, surface.Served) bool) {
		originals := memoize(namesBehindProxy)
		mayDiffer := func(b *surface.Backend) bool {
			same := other.Backend(b.Name)
			return same != nil && (same.Sum != b.Sum || same.Namesake != nil || b.Namesake != nil)
		}
		for served := range s.EachReachableOf(mayDiffer) {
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

// toolsKnownAs returns the served tools that a name was most likely meant for, and does not reach.
func (facts *Facts) toolsKnownAs(name string) []surface.Served {
	renamed := facts.access.renames()[name]
	if len(renamed) > 0 || facts.holdsName(name) {
		return renamed
	}
	return facts.access.formerNames()[name]
}
