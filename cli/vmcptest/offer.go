package vmcptest

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// An offer is a backend's tool, a composite or a built-in tool, as one caller finds it. It need not be served.
type offer struct {
	surface.Served
	authz.Grant
	// isServed is set if the vMCP serves it to anyone whom the policies allow.
	isServed bool
	// doubt says why the grant may be wrong, as a clause, or is empty.
	doubt string
}

// everyTool returns an offer of each backend's tool and each composite, with nothing granted.
func everyTool(s *surface.Surface) []offer {
	var offers []offer
	for t := range s.Tools {
		offers = append(offers, offer{Served: surface.Served{Name: t.Name, Tool: t}, Grant: authz.Grant{Refusal: t.Absence()}})
	}
	for _, c := range s.Composites {
		o := offer{Served: surface.Served{Name: c.Name, Composite: c}, Grant: authz.Grant{Refusal: c.Absence()}}
		if b := c.AwaitedBackend(); b != nil && isUnknown(b) {
			o.doubt = describeUnknown(b)
		}
		offers = append(offers, o)
	}
	if s.Config.CodeMode {
		offers = append(offers, offer{Served: surface.Served{Name: surface.ScriptTool}})
	}
	return offers
}

// offersTo returns what our model says that a caller gets.
func offersTo(claims authz.Claims, reading engine.Reading) ([]offer, error) {
	reachable := reading.Reachable()
	grants, err := reading.Policies.Grants(claims, reachable)
	if err != nil {
		return nil, err
	}
	offers := everyTool(reading.Surface)
	for i := range offers {
		o := &offers[i]
		at, found := slices.BinarySearchFunc(reachable, o.Name, func(s surface.Served, name string) int { return strings.Compare(s.Name, name) })
		if !found || !o.mayBe(reachable[at]) {
			continue
		}
		o.isServed = true
		o.Grant = grants[at]
		if o.ByEra {
			o.doubt = fmt.Sprintf("what the policies see of %s depends on its backend's revision of MCP, which is not known", text.Quote(o.Name))
		}
	}
	return offers, nil
}

// findServed returns the offer that is served under a name, or the zero value.
func findServed(offers []offer, name string) offer {
	for _, o := range offers {
		if o.isServed && o.Name == name {
			return o
		}
	}
	return offer{}
}

// mayBe reports whether the offer is a served tool, or collides with it and may take its place at a restart.
func (o *offer) mayBe(tool surface.Served) bool {
	if o.Tool != nil && tool.Tool != nil && o.Tool.Collision() != nil {
		return o.Tool.Collision() == tool.Tool.Collision()
	}
	return o.Tool == tool.Tool && o.Composite == tool.Composite
}

// asListed lets the program's own list decide what is listed. Only our model can
// say what is callable with other arguments, so that part stays.
func asListed(offers []offer, listed *catalog.Catalog) []offer {
	known, isServed := map[string]bool{}, map[string]bool{}
	for _, o := range offers {
		known[o.Name] = true
		isServed[o.Name] = isServed[o.Name] || o.isServed
	}
	for i := range offers {
		o := &offers[i]
		if o.Tool != nil && o.Tool.Collision() != nil {
			continue // The next start may keep another of the tools that collide.
		}
		isListed := listed.Find(o.Name) != nil && o.isServed == isServed[o.Name]
		if o.Listed && !isListed {
			o.Refusal = "not in the program's list, though we predict that it is"
		}
		o.Listed = isListed
		o.Callable = isListed || o.ByArguments
		o.isServed = o.isServed || isListed
	}
	for name := range listed.Names {
		if !known[name] {
			offers = append(offers, offer{Served: surface.Served{Name: name}, Grant: authz.Grant{Listed: true, Callable: true}, isServed: true})
		}
	}
	return offers
}

// isUnknown reports whether a backend may give the vMCP tools that we have not seen.
func isUnknown(b *surface.Backend) bool { return !b.Catalog.Whole() && !b.ServesNothing() }

func describeUnknown(b *surface.Backend) string {
	return fmt.Sprintf("the tools of %s are not known", text.Quote(b.Name))
}
