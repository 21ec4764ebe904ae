package tooldiff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A topic is something that a change tells of.
type topic struct {
	// what is Gained for a tool that comes, goes or moves, and HintSafer for any hint.
	what ChangeType
	// backend and name narrow it. An empty backend stands for any.
	backend, name string
}

// anyChange stands in a topic for every type of change.
const anyChange ChangeType = "any"

// noteTopics records what the changes so far tell of.
func (c *serverComparison) noteTopics() {
	for _, change := range c.Changes {
		what := change.Type
		switch what {
		case Lost, Moved:
			what = Gained
		case HintLessSafe:
			what = HintSafer
		default:
		}
		c.told[topic{what, change.backend, cmp.Or(change.topic, change.Name())}] = true
		for _, t := range []*Tool{change.Before, change.After} {
			if t == nil || t.Tool == nil {
				continue
			}
			for _, backend := range []string{"", t.Tool.Backend.Name} {
				for _, name := range []string{"", t.Tool.Listed.Name, t.Tool.Renamed} {
					c.told[topic{what, backend, name}] = true
					c.told[topic{anyChange, backend, name}] = true
				}
			}
		}
	}
}

// explains reports whether the other changes tell all that a field's change does.
func (c *serverComparison) explains(ref toolhive.Ref, change fieldChange) bool {
	if ref.Kind == toolhive.KindToolConfig {
		return c.explainsSelection("", change.keys, change)
	}
	if ref.Kind != toolhive.KindVMCP {
		return c.explainsPolicies(ref, change)
	}
	if rest, isEntry := change.below("config", "aggregation", "tools"); isEntry && len(rest) > 0 {
		return c.told[topic{Unlisted, rest[0], ""}] || c.explainsSelection(rest[0], rest[1:], change)
	}
	if rest, isReference := change.below("config", "compositeToolRefs"); isReference && len(rest) == 1 {
		return c.definitions[rest[0]]
	}
	auth, isAuth := change.below("incomingAuth")
	if c.after.Config.VMCP.Standalone {
		auth, isAuth = change.below("config", "incomingAuth")
	}
	switch {
	case !isAuth || len(auth) == 0:
		return change.isWithin("config", "compositeTools")
	case strings.HasPrefix(auth[0], "authz"):
		return c.explainsPolicies(ref, change)
	default:
		return c.told[topic{Authentication, "", "type"}] || c.told[topic{Authentication, "", strings.Join(auth, ".")}]
	}
}

// explainsSelection is for the keys within a backend's entry, or within a tool config.
func (c *serverComparison) explainsSelection(backend string, keys []string, change fieldChange) bool {
	switch {
	case len(keys) == 0 || keys[0] == "toolConfigRef":
		return c.told[topic{anyChange, backend, ""}]
	case keys[0] == "overrides" || keys[0] == "toolsOverride":
		return len(keys) > 1 && c.told[topic{anyChange, backend, keys[1]}]
	case keys[0] != "filter" && keys[0] != "toolsFilter" && keys[0] != "excludeAll":
		return false
	case change.before.Kind() != '[' || change.after.Kind() != '[':
		return c.told[topic{Gained, backend, ""}]
	}
	was, now := canonicalAll(elementsOf(change.before)), canonicalAll(elementsOf(change.after))
	names := slices.Concat(without(was, now), without(now, was))
	return len(names) > 0 && all(names, func(name jsontext.Value) bool { return c.told[topic{Gained, backend, stringOf(name)}] })
}

// explainsPolicies reports whether ComparePolicies covers a field. It does so even where it finds no change.
func (c *serverComparison) explainsPolicies(ref toolhive.Ref, change fieldChange) bool {
	var holders []toolhive.Ref
	for _, p := range []*authz.Policies{c.before.Policies, c.after.Policies} {
		switch {
		case p == nil:
			holders = append(holders, toolhive.Ref{})
		case p.Err() != nil:
			return false
		default:
			holders = append(holders, p.Holder)
		}
	}
	isHolder := slices.Contains(holders, ref)
	switch strings.ToLower(strings.ReplaceAll(change.key(), "_", "")) {
	case "policies", "entitiesjson":
		return isHolder
	case "groupclaimname", "roleclaimname", "groupentitytype":
		return isHolder || ref.Kind == toolhive.KindVMCP && holders[1].Kind == toolhive.KindConfigMap
	case "type", "name", "key":
		return ref.Kind == toolhive.KindVMCP && holders[0] != holders[1]
	default:
		return false
	}
}
