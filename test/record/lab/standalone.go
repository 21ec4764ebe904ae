package lab

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/child"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// RunStandalone runs a case with no operator, exactly as vmcp-guard test would.
// The API server is only asked whether it would store the vMCP.
func (l *Lab) RunStandalone(ctx context.Context, c *recording.Case) (*recording.Runtime, error) {
	if err := l.StartCluster(ctx); err != nil {
		return nil, err
	}
	t := l.newTrial(c.In("default"))
	defer t.network.close()
	if err := refusal(l.Cluster.Client.Create(ctx, t.c.Server().DeepCopy(), client.DryRunAll)); errors.Is(err, errRefused) {
		return &recording.Runtime{Outcome: recording.Refused, Log: []string{err.Error()}}, nil
	} else if err != nil {
		return nil, err
	}
	server, err := t.standaloneServer()
	if err != nil {
		return nil, err
	}
	program, err := child.Parse(strconv.Quote(filepath.Join(l.opts.ToolHive, "vmcp")), "")
	if err != nil {
		return nil, err
	}
	box, err := sandbox.Start(ctx, program, server)
	if exit, exited := errors.AsType[*sandbox.ProgramError](err); exited && ctx.Err() == nil {
		return &recording.Runtime{Outcome: recording.WontStart, Log: strings.Split(exit.Output, "\n")}, nil
	}
	if errors.Is(err, sandbox.ErrUnreadable) {
		return &recording.Runtime{Outcome: recording.WontStart, Log: []string{err.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	defer box.Stop()
	return t.result, t.visitAll(ctx, func(ctx context.Context, claims authz.Claims) (*sandbox.Session, error) {
		return box.Connect(ctx, sandbox.Caller{Claims: claims})
	})
}

// standaloneServer resolves the case's vMCP. The stand-ins list their tools as the case
// has them, so that our own reading of a list plays no part.
func (t *trial) standaloneServer() (server sandbox.Server, err error) {
	recorded, err := release.Parse(cmp.Or(t.opts.Release, release.LastRun), "as recorded")
	if err != nil {
		return server, err
	}
	objects := &store.Store{}
	objects.GiveRelease(recorded)
	for _, object := range t.c.Objects {
		data, _ := object.MarshalJSON() // It was read from JSON.
		if decoded, err := toolhive.Decode(data); err == nil {
			objects.Put(decoded)
		}
	}
	namespace := objects.Namespace(t.c.Server().GetNamespace())
	v, _ := namespace.Get(toolhive.Ref{Kind: toolhive.KindVMCP, Name: t.c.Server().GetName()}).(*toolhive.VirtualMCPServer)
	server.Config = resolve.VMCP(namespace, v)
	server.Policies = authz.Of(server.Config, authz.ConfigMapValue{Err: errors.New("is read only with --operator")})
	for _, member := range t.c.Members() {
		opts, err := standIn(t.c, member)
		if err != nil {
			return server, err
		}
		name := member.GetName()
		server.StandIns = append(server.StandIns, sandbox.StandIn{Name: name, Tools: opts.Tools, Call: t.network.calls.answerFor(name, opts.Tools)})
	}
	return server, nil
}
