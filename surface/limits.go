package surface

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Limits on one vMCP. A short setting can apply to many tools, so the size of its
// objects is no bound. A backend that would pass one counts as having no tool list.
const (
	// MaxTools bounds the tools of all backends together, the hidden ones too.
	MaxTools = 25_000
	// MaxPrefixBytes bounds the prefix of one backend.
	MaxPrefixBytes = 512
	// MaxTextBytes bounds those tools' names, and the titles and descriptions that overrides give them.
	MaxTextBytes = 4 << 20
)

// A usage is how much of the limits the backends so far have taken. Each of its methods
// takes a backend's share, or else names the limit that the backend would pass.
type usage struct{ tools, textBytes int }

func (u *usage) takeTools(b *Backend) (limit string) {
	count := len(b.Catalog.Tools)
	switch {
	case b.OverLimit || b.Entry != nil && b.Entry.OverLimit:
		return fmt.Sprintf("%d filter items and overrides from MCPToolConfigs", resolve.MaxToolConfigItems)
	case len(b.prefix) > MaxPrefixBytes:
		return fmt.Sprintf("%d bytes for a prefix", MaxPrefixBytes)
	case u.tools+count > MaxTools:
		return fmt.Sprintf("%d tools", MaxTools)
	}
	u.tools += count
	return ""
}

// takeText counts each name with the longer of its prefix and its backend's name, since it may be spelt with either.
func (u *usage) takeText(b *Backend) (limit string) {
	bytes := 0
	for t := range b.All {
		override := t.Overridden()
		bytes += max(len(b.prefix), len(b.Name)) + max(len(t.Name), len(t.Renamed), len(t.Listed.Name))
		bytes += len(override.Description) + len(override.Annotations.Title)
	}
	if u.textBytes+bytes > MaxTextBytes {
		return fmt.Sprintf("%d MiB of tool names and overrides", MaxTextBytes>>20)
	}
	u.textBytes += bytes
	return ""
}

func (b *Backend) leaveUnread(limit string) {
	b.Tools = nil
	b.Catalog = &catalog.Catalog{Evidence: catalog.Pending, OverLimit: true, Lasting: true, Reason: "it takes the vMCP over vmcp-guard's limit of " + limit}
}
