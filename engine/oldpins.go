// Pins that were made from lists of the handshake era, on backends that the vMCP lists in the stateless one.

package engine

import (
	"context"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ListForOldPins gets the lists of the handshake era for each configuration whose pins may be of
// that era, and do not match. It reports whether it asked for any. It asks for each only once.
func (ev *Evidence) ListForOldPins(ctx context.Context, configs []*resolve.Config, maxAge time.Duration) bool {
	var originals, twins []*resolve.Backend
	for _, config := range configs {
		for _, b := range ev.behindOldPins(config) {
			twin := *b
			twin.HandshakeFirst = true
			twin.Bystander = false
			originals = append(originals, b)
			twins = append(twins, &twin)
			ev.afterHandshake[b] = catalog.Catalog{}
		}
	}
	if len(twins) == 0 {
		return false
	}
	for i, listed := range ev.engine.Lister.Catalogs(ctx, twins, maxAge) {
		ev.afterHandshake[originals[i]] = bestEvidence(twins[i], listed)
	}
	return true
}

func (ev *Evidence) behindOldPins(config *resolve.Config) []*resolve.Backend {
	var backends []*resolve.Backend
	for i := range config.Backends {
		b := &config.Backends[i]
		_, asked := ev.afterHandshake[b]
		listed := ev.Listed(b)
		// A stdio process keeps to one era, and a handshake could choose that for all its clients.
		if !asked && listed.Evidence == catalog.Live && listed.Era == catalog.Stateless && !b.HandshakeFirst && !b.Endpoint.Stdio {
			backends = append(backends, b)
		}
	}
	if len(backends) == 0 || config.VMCP == nil {
		return nil
	}
	pins, err := tooldiff.ParsePins(config.VMCP.Annotations[toolhive.PinsAnnotation])
	if err != nil || pins.Stateless || pins.Match(tooldiff.Tools(ev.Input(config).Surface)) {
		return nil
	}
	return backends
}

// surfaceAfterHandshake returns what a configuration would serve from the lists of ListForOldPins, or nil if it has none.
func (ev *Evidence) surfaceAfterHandshake(config *resolve.Config) *surface.Surface {
	if len(ev.afterHandshake) == 0 {
		return nil
	}
	catalogs := make([]catalog.Catalog, len(config.Backends))
	for i := range config.Backends {
		listed, asked := ev.afterHandshake[&config.Backends[i]]
		if !asked {
			listed = ev.lists[&config.Backends[i]].best
		}
		catalogs[i] = listed
	}
	return surface.Build(config, catalogs, ev.engine.Offline)
}
