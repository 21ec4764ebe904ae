package main

import (
	"context"
	"fmt"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// firstSync counts what the audit writes while a GitOps tool's first sync comes up.
func firstSync(ctx context.Context, l *lab) ([]figure, error) {
	const (
		servers = 100
		rollout = 15 * time.Second
		// settling is longer than any pause that the audit makes before a write or an Event.
		settling = 95 * time.Second
	)
	if _, err := l.populate(ctx, guarded, guarded, nil, 0); err != nil {
		return nil, err
	}
	if _, err := l.startGuard(ctx, 5*time.Minute); err != nil {
		return nil, err
	}
	changes, err := l.watchServers(ctx)
	if err != nil {
		return nil, err
	}
	defer changes.Stop()
	before, err := l.Writes(ctx)
	if err != nil {
		return nil, err
	}

	// A sound vMCP earns no Event, so these stay under the clients' limit of 128 tools.
	s := smallShape
	s.tools = 10
	backends := l.backends(s)
	for _, b := range backends {
		if err := l.CreateBackend(ctx, cluster.Backend{Namespace: guarded, Name: b.name, Group: group, Pending: true}); err != nil {
			return nil, err
		}
	}
	for i := range servers {
		if err := l.create(ctx, guarded, l.config(s, backends).manifest(fmt.Sprintf("server-%d", i))); err != nil {
			return nil, err
		}
	}
	for _, b := range backends {
		time.Sleep(rollout / time.Duration(len(backends)))
		server := l.servers.Add(b.name, mcpserver.Options{Tools: b.rawTools()})
		if err := l.MarkReady(ctx, cluster.MCPServer, guarded, b.name, server.URL); err != nil {
			return nil, err
		}
	}
	if err := awaitVerified(changes, servers); err != nil {
		return nil, err
	}
	time.Sleep(settling)

	after, err := l.Writes(ctx)
	if err != nil {
		return nil, err
	}
	var events eventsv1.EventList
	if err := l.Client.List(ctx, &events, client.InNamespace(guarded)); err != nil {
		return nil, err
	}
	ours := servers + 3*len(backends) // The benchmark creates each object, and writes each backend's status twice.
	eventsEach := float64(len(events.Items)) / servers
	writesEach := (after - before - float64(ours+len(events.Items))) / servers
	return []figure{{
		work:     fmt.Sprintf("A first sync of %d sound vMCPs, whose backends turn ready over %s", servers, rollout),
		measured: fmt.Sprintf("%.1f Events and %.1f writes of status each", eventsEach, writesEach),
		goal:     "≤ 2 and ≤ 3", met: eventsEach <= 2 && writesEach <= 3,
	}}, nil
}
