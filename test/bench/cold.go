package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const listingDelay = 500 * time.Millisecond

// A coldGroup has slow backends that nobody has listed.
type coldGroup struct {
	namespace string
	backends  []backend
	servers   []*mcpserver.Backend
}

// coldGroups starts vmcp-guard, and warms its connection to the API server on
// one more group than it returns.
func (l *lab) coldGroups(ctx context.Context, count int, s shape) ([]coldGroup, error) {
	groups := make([]coldGroup, count+1)
	for i := range groups {
		g := &groups[i]
		g.namespace, g.backends = fmt.Sprintf("cold-%d", i), l.backends(s)
		var err error
		if g.servers, err = l.populate(ctx, g.namespace, guarded, g.backends, listingDelay); err != nil {
			return nil, err
		}
	}
	if _, err := l.startGuard(ctx, 0); err != nil {
		return nil, err
	}
	if _, err := l.dryRun(ctx, groups[0].namespace, l.newServer(s, groups[0].backends)); err != nil {
		return nil, err
	}
	for _, g := range groups[1:] {
		if slices.Max(listings(g.servers)) > 0 {
			return nil, fmt.Errorf("%s is not cold: it was listed before any request", g.namespace)
		}
	}
	return groups[1:], nil
}

func listings(servers []*mcpserver.Backend) []int {
	return each.Map(servers, (*mcpserver.Backend).Listings)
}

func cold(ctx context.Context, l *lab) ([]figure, error) {
	s := smallShape
	s.backends = 50
	groups, err := l.coldGroups(ctx, 7, s)
	if err != nil {
		return nil, err
	}
	var measured, alone, together []time.Duration
	for _, g := range groups {
		took, err := l.dryRun(ctx, g.namespace, l.newServer(s, g.backends))
		if err != nil {
			return nil, err
		}
		measured = append(measured, took)
		// All are equally slow, so any one of them is the slowest.
		took, err = timeUntilListed(ctx, g.servers[0].URL)
		if err != nil {
			return nil, err
		}
		alone = append(alone, took)
		// The backends share our cores, so answering all at once slows each.
		if took, err = timeListing(ctx, g.servers, len(g.servers)); err != nil {
			return nil, err
		}
		together = append(together, took)
	}
	work := fmt.Sprintf("Cold, %d backends that each take %s: median, beside listing one", s.backends, listingDelay)
	return []figure{
		compare(work, median(measured), median(alone), noGoal),
		compare("The same, beside the SDK's client listing all at once", median(measured), median(together), noGoal),
	}, nil
}

// timeUntilListed fetches a backend's tools with the official SDK's client. The
// time is until it has them, and leaves out the end of the session.
func timeUntilListed(ctx context.Context, url string) (time.Duration, error) {
	start := time.Now()
	transport := &mcp.StreamableClientTransport{Endpoint: url, DisableStandaloneSSE: true}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	_, err = session.ListTools(ctx, nil)
	return time.Since(start), err
}

func herd(ctx context.Context, l *lab) ([]figure, error) {
	const admissions = 200
	groups, err := l.coldGroups(ctx, 1, smallShape)
	if err != nil {
		return nil, err
	}
	g := groups[0]
	if _, err := l.burst(ctx, g.namespace, admissions, l.newServers(admissions, smallShape, g.backends)); err != nil {
		return nil, err
	}
	most := slices.Max(listings(g.servers))
	return []figure{{
		work:     fmt.Sprintf("%d admissions at once on one cold group: most listings of a backend", admissions),
		measured: strconv.Itoa(most), goal: "1", met: most == 1,
	}}, nil
}
