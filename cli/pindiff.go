package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/pin"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
)

// diffPins is pin --diff.
func (in *input) diffPins(ctx context.Context, source workspace.Source, g *judge.Judge, only string) error {
	w, err := source.Load(ctx)
	if err != nil {
		return err
	}
	servers := slices.DeleteFunc(g.All(ctx, w), func(j judge.Judgement) bool { return !j.IsServer() })
	servers, err = keepToPin(servers, only)
	if err := cmp.Or(err, g.Lists.Err(), in.requireServers(len(servers), source)); err != nil {
		return err
	}
	servers = slices.DeleteFunc(servers, func(j judge.Judgement) bool { return !pin.IsPinned(&j) })
	if len(servers) == 0 && !in.allowEmpty {
		return errors.New("found no vMCP that has pins; if that is expected, pass --allow-empty")
	}
	saved, err := snapshotOfPins(source, g)
	if err != nil {
		return err
	}

	notes := w.Caveats()
	var diffs []report.PinDiff
	for i := range servers {
		diff := pin.Compare(&servers[i], saved)
		server := diff.Server
		if (diff.LacksEarlier() || diff.Doubt != "") && source.Cluster != nil {
			diff.Events, err = source.Cluster.ToolEvents(ctx, server.Namespace, server.Name)
			if err != nil {
				notes = append(notes, fmt.Sprintf("The audit's Events could not be read: %v.", err))
			}
		}
		diff.Advice = w.Run.Pin(server.Namespace, server.Name)
		diffs = append(diffs, diff)
	}
	err = in.print(in.Out, func(p *report.Page) error {
		p.PinDiffs(diffs, notes)
		return nil
	})
	if err == nil && slices.ContainsFunc(diffs, func(d report.PinDiff) bool { return !d.Matches() }) {
		return errFound
	}
	return err
}

// snapshotOfPins returns the snapshot that may hold the pinned definitions, or nil.
// That of the settings serves for a cluster too, since nothing is taken from it that a pin does not confirm.
func snapshotOfPins(source workspace.Source, g *judge.Judge) (*snapshot.Snapshot, error) {
	if saved := g.Lists.Saved(); saved != nil {
		return saved, nil
	}
	path, err := source.Run.Settings.Snapshot()
	if err != nil || isMissing(path) {
		return nil, err
	}
	return snapshot.Read(path)
}
