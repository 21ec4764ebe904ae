// Which era of MCP a backend is listed in: the one that its vMCP would end up in.

package discovery

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	// probeTimeout ends the wait for a server that ignores a method which it does not know.
	probeTimeout = 10 * time.Second
	// probePause is how long a server that takes the probe badly is spared another.
	probePause = 10 * time.Minute
)

// A probe is what came of asking a server for server/discover. The zero value is for one that was not asked.
type probe struct {
	probeAnswer
	at time.Time
	// openedSession is set if the server opened one for it, as Python's SDK 1.x does.
	openedSession bool
	// unanswered counts the probes in a row that timed out.
	unanswered int
}

// takenBadly reports whether a probe makes the server open a session, or keeps timing out.
// One timeout does not count, since the whole server may have hung just then.
func (p probe) takenBadly() bool { return p.openedSession || p.unanswered > 1 }

type probeAnswer struct {
	// era is zero if the server could not answer just then.
	era catalog.Era
	// announced is what a server of the stateless era has.
	announced catalog.Capabilities
	// refusal is set if a server of that era objects to the request. A vMCP then gets nothing from it.
	refusal int64
}

// list returns what a vMCP would get from a backend. To save a round trip, it lists in the era
// of the last probe while a new probe runs. If the new one answers otherwise, it lists again.
func (c *mcpClient) list(ctx context.Context, b *resolve.Backend, last probe) (serverList, error) {
	// The first handshake that reaches a stdio process can shut the stateless era out for every client.
	mayGuess := last.era == catalog.Stateless || last.era == catalog.Handshake && !b.Endpoint.Stdio
	switch {
	case b.Endpoint.Transport == resolve.SSE:
		return c.listOverSSE(ctx)
	case b.HandshakeFirst:
		return c.listHandshakeFirst(ctx)
	case last.takenBadly() && time.Since(last.at) < probePause:
		list, err := c.listAfter(ctx, last)
		if !errors.Is(err, errNoHandshake) || mayPass(err) {
			return list, err
		}
		return c.listAfter(ctx, c.probe(ctx, last))
	case !mayGuess:
		return c.listAfter(ctx, c.probe(ctx, last))
	}

	var current probe
	var probing sync.WaitGroup
	probing.Go(func() { current = c.probe(ctx, last) })
	list, err := c.listAfter(ctx, last)
	probing.Wait()
	if current.probeAnswer != last.probeAnswer {
		return c.listAfter(ctx, current)
	}
	list.probe = current
	return list, err
}

func (c *mcpClient) probe(ctx context.Context, last probe) probe {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	t := c.newStreamable(statelessVersion)
	server, err := callFor[serverDescription](ctx, t, newRequest("server/discover", params{Meta: c.meta()}))

	p := probe{at: time.Now()}
	switch code := codeOf(err); {
	case err == nil && server.ResultType == completeResult && slices.Contains(server.SupportedVersions, statelessVersion):
		p.probeAnswer = probeAnswer{era: catalog.Stateless, announced: server.announcement()}
		return p
	case code == codeHeaderMismatch, code == codeMissingCapability:
		p.probeAnswer = probeAnswer{era: catalog.Stateless, refusal: code}
		return p
	case !mayPass(err):
		p.era = catalog.Handshake
	}
	p.openedSession = t.session != ""
	if ctx.Err() != nil {
		p.unanswered = last.unanswered + 1
	}
	return p
}

// mayPass reports whether an error may be temporary, as opposed to the server's refusal of the request.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return slices.Contains([]int{
			http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		}, refusal.status)
	}
	_, ours := errors.AsType[*Failure](err)
	_, network := errors.AsType[net.Error](err)
	return ours || network || errors.Is(err, context.Canceled)
}

// listAfter lists in the era that a probe has found. If that found none, a vMCP makes the handshake too.
func (c *mcpClient) listAfter(ctx context.Context, p probe) (list serverList, err error) {
	switch {
	case p.refusal != 0:
		err = &rpcError{Code: p.refusal, Message: "server/discover was refused"}
	case p.era == catalog.Stateless:
		list, err = c.listStateless(ctx, p.announced)
	default:
		list, err = c.listWithHandshake(ctx, c.newStreamable(""))
		list.OnlyEra = p.era == catalog.Handshake
	}
	list.probe = p
	return list, err
}

// listHandshakeFirst is for a vMCP that knows only the handshake. A server that refuses that
// is still listed, so that users can be told what the vMCP loses.
func (c *mcpClient) listHandshakeFirst(ctx context.Context) (serverList, error) {
	list, err := c.listWithHandshake(ctx, c.newStreamable(""))
	if !errors.Is(err, errNoHandshake) || mayPass(err) {
		return list, err
	}
	p := c.probe(ctx, probe{})
	if p.era != catalog.Stateless {
		return list, err
	}
	list, err = c.listAfter(ctx, p)
	list.OnlyEra = true
	return list, err
}
