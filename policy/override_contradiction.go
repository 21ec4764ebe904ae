// override-contradiction guards against an override that passes a tool off as
// safer than its own server says. Prompts and Cedar policies believe it.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

func overrideContradiction(c *check) {
	for _, m := range c.Backends {
		if m.Entry == nil {
			continue
		}
		for own, override := range m.Entry.Overrides {
			t := m.Own(own)
			for _, aspect := range catalog.Aspects {
				if t == nil || !override.Annotations.Claims(aspect) || t.Listed.Get(aspect) != aspect.Cautious() {
					continue
				}
				c.reportFrom(unsure(m), Finding{
					Place: override.Place.Child("annotations").Child(aspect.String()), Key: key(m.Name, own, aspect.String()),
					Message: fmt.Sprintf("the override calls %s %s, but the backend declares %s: %s. Clients and policies would believe the override for %s.",
						t, aspect.Claim(), aspect, aspect.Cautious(), text.Quote(t.Name)),
					Remedy: "Remove the hint, unless you know that the server only writes out MCP's default.",
				})
			}
		}
	}
}
