package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const (
	roundTrip  = 200 * time.Millisecond
	quietSpell = time.Minute
	// groupsEach is the number of samples of each kind. A group is quiet only once.
	groupsEach = 5
)

// A distantBackend answers each request after a delay, which can be changed.
type distantBackend struct {
	*mcpserver.Backend
	front *httptest.Server
	delay atomic.Int64
}

func (l *lab) newDistantBackend(name string, b backend, mode mcpserver.Mode) *distantBackend {
	d := &distantBackend{Backend: l.servers.Add(name, mcpserver.Options{Tools: b.rawTools(), Mode: mode})}
	d.delay.Store(int64(roundTrip))
	d.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(time.Duration(d.delay.Load()))
		d.Handler().ServeHTTP(w, r)
	}))
	return d
}

func (d *distantBackend) url() string { return d.front.URL + "/mcp" }

func (d *distantBackend) close() {
	d.Resume()
	d.front.Close()
}

// A quietKind is one kind of group that is asked about after a quiet spell.
type quietKind struct {
	name string
	mode mcpserver.Mode
	// spoil is done to the one backend that no request calls or names. It may be nil.
	spoil func(*distantBackend)
}

// A quietGroup is a namespace whose last backend is a bystander.
type quietGroup struct {
	namespace string
	backends  []backend
	servers   []*distantBackend
}

func (g quietGroup) ask(ctx context.Context, l *lab) (time.Duration, error) {
	return l.dryRun(ctx, g.namespace, l.newServer(smallShape, g.backends[:len(g.backends)-1]))
}

func (l *lab) newQuietGroup(ctx context.Context, namespace string, mode mcpserver.Mode) (quietGroup, error) {
	g := quietGroup{namespace: namespace, backends: l.backends(smallShape)}
	if _, err := l.populate(ctx, namespace, guarded, nil, 0); err != nil {
		return g, err
	}
	for _, b := range g.backends {
		server := l.newDistantBackend(namespace+"/"+b.name, b, mode)
		l.cleanups = append(l.cleanups, server.close)
		g.servers = append(g.servers, server)
		if err := l.CreateBackend(ctx, cluster.Backend{Namespace: namespace, Name: b.name, Group: group, URL: server.url()}); err != nil {
			return g, err
		}
	}
	return g, nil
}

// quiet is real traffic: one request, a minute after the last, to backends that are far away.
func quiet(ctx context.Context, l *lab) ([]figure, error) {
	kinds := []quietKind{
		{"sessions", mcpserver.Sessions, nil},
		{"modern", mcpserver.Modern, nil},
		{"slow", mcpserver.Sessions, func(d *distantBackend) { d.delay.Store(int64(800 * time.Millisecond)) }},
		{"hung", mcpserver.Sessions, (*distantBackend).Hang},
	}
	groups := map[string][]quietGroup{}
	for _, kind := range kinds {
		for i := range groupsEach {
			g, err := l.newQuietGroup(ctx, fmt.Sprintf("%s-%d", kind.name, i), kind.mode)
			if err != nil {
				return nil, err
			}
			groups[kind.name] = append(groups[kind.name], g)
		}
	}
	if _, err := l.startGuard(ctx, 0); err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		for _, g := range groups[kind.name] {
			if _, err := g.ask(ctx, l); err != nil {
				return nil, err
			}
			if kind.spoil != nil {
				kind.spoil(g.servers[len(g.servers)-1])
			}
		}
	}
	select {
	case <-time.After(quietSpell):
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	measured := map[string][]time.Duration{}
	for i := range groupsEach {
		for _, kind := range kinds {
			took, err := groups[kind.name][i].ask(ctx, l)
			if err != nil {
				return nil, err
			}
			measured[kind.name] = append(measured[kind.name], took)
		}
		for _, name := range []string{"sessions", "modern"} {
			took, err := timeUntilListed(ctx, groups[name][i].servers[0].url())
			if err != nil {
				return nil, err
			}
			measured["SDK "+name] = append(measured["SDK "+name], took)
		}
	}
	of := func(name string) time.Duration { return median(measured[name]) }
	return []figure{
		compare(fmt.Sprintf("One request after a quiet minute, to backends %s away that need a session, beside the SDK's client listing one", roundTrip),
			of("sessions"), of("SDK sessions"), 0.8),
		compare("The same on revision 2026-07-28", of("modern"), of("SDK modern"), 0.55),
		compare("With sessions and a slow backend that the request does not call or name, beside none", of("slow"), of("sessions"), 1.1),
		compare("The same with a hung backend", of("hung"), of("sessions"), 1.1),
	}, nil
}
