package surface

import (
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Era returns the era of MCP in which the vMCP talks to the backend, or "" if that is not known.
func (b *Backend) Era() catalog.Era {
	switch {
	case b.HandshakeFirst, b.Endpoint.Transport == resolve.SSE:
		return catalog.Handshake
	case b.Catalog.Era == catalog.Stateless, b.Catalog.OnlyEra:
		return b.Catalog.Era
	default:
		return ""
	}
}

// MayBeOfOtherEra reports whether the vMCP may get its list in another era than Catalog is from.
func (b *Backend) MayBeOfOtherEra() bool {
	if b.Era() == catalog.Handshake {
		return b.Catalog.Era == catalog.Stateless && !b.Catalog.OnlyEra
	}
	return b.Catalog.Known() && b.Era() == ""
}
