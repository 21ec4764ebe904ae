package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

var backendNames = []string{"high", "low", "other", "last"}

// A generator makes backends and vMCPs whose names often meet.
type generator struct{ *rand.Rand }

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) tools() string {
	var tools []string
	for _, name := range []string{"read", "search", "write"} {
		if g.IntN(2) == 0 {
			tools = append(tools, fmt.Sprintf("{name: %s, description: %s, annotations: {readOnlyHint: %t}, inputSchema: {type: object, required: [%s]}}",
				name, pick(g, "One", "Two"), g.IntN(2) == 0, pick(g, "", "id")))
		}
	}
	return strings.Join(tools, ", ")
}

func (g generator) server(l *lab) *toolhive.VirtualMCPServer {
	strategy := pick(g, "conflictResolution: prefix", "conflictResolution: manual", highThenLow, highThenLow)
	entry := pick(g, "filter: [read, search]", "excludeAll: true", "overrides: {read: {name: write}}", "overrides: {search: {description: Ours}}")
	composite := fmt.Sprintf("compositeTools: [{name: %s, description: d, annotations: {readOnlyHint: %t}, steps: [{id: a, tool: %s}]}]",
		pick(g, "report", "report", "search"), g.IntN(2) == 0, pick(g, "read", "low.read", "high_search", "other_write"))
	return l.server("main", fmt.Sprintf("%s, tools: [{workload: %s, %s}]", strategy, pick(g, backendNames...), entry), composite)
}

func forEachSeed(t *testing.T, test func(*lab, generator)) {
	t.Helper()
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inLab(t, func(l *lab) {
				g := generator{rand.New(rand.NewPCG(seed, 0))}
				for _, name := range backendNames {
					l.backend(name, g.tools())
				}
				test(l, g)
			})
		})
	}
}

func TestOutagesAloneChangeNoToolAndClearNoFault(t *testing.T) {
	evidence := []catalog.Evidence{catalog.Live, catalog.Live, catalog.Pending, catalog.Unreachable, catalog.LastKnown}
	forEachSeed(t, func(l *lab, g generator) {
		var faults []string
		for _, f := range l.world.Report(g.server(l)).Findings {
			if proven(f) {
				faults = append(faults, lineOf(f))
			}
		}
		l.setEvidence(pick(g, backendNames...), pick(g, evidence...)) // The audit may start during an outage.
		for range 15 {
			l.pass(pick(g, time.Second, 2*gracePeriod, 2*interval))
			l.setEvidence(pick(g, backendNames...), pick(g, evidence...))
		}

		events := l.takeEvents()
		for i, e := range events {
			reason, note, _ := strings.Cut(e, ": ")
			isFault := slices.Contains(faults, strings.TrimPrefix(note, "No longer so: "))
			repeated := slices.Contains(events[:i], e)
			if strings.HasPrefix(reason, "Tool") || isFault && (reason == "FindingCleared" || repeated) {
				l.t.Errorf("got the Event %q", e)
			}
		}
	})
}

func TestTheAuditAndDiffAgree(t *testing.T) {
	side := func(r engine.Report) *report.Side { return &report.Side{Servers: []report.Version{{Report: r}}} }
	// The audit has no Event for what no tool list shows.
	unseen := []tooldiff.ChangeType{tooldiff.NoLongerKnown, tooldiff.Steps, tooldiff.Unlisted, tooldiff.Configuration, report.NewFinding, report.EndedFinding}
	forEachSeed(t, func(l *lab, g generator) {
		var history toolHistory
		budget := &catalogBudget{limit: maxRememberedBytes}
		v := g.server(l)
		before := l.world.Report(v)
		history.update(before, budget)

		l.backend(pick(g, backendNames...), g.tools())
		l.setEvidence(pick(g, backendNames...), pick(g, catalog.Live, catalog.Pending))
		if g.IntN(2) == 0 {
			v = g.server(l)
		}
		after := l.world.Report(v)

		describe := func(name string, change tooldiff.ChangeType, grade tooldiff.Grade, detail string) string {
			return fmt.Sprintf("%s %s %s %s", name, change, grade, detail)
		}
		var fromAudit, fromDiff []string
		for _, c := range history.update(after, budget) {
			fromAudit = append(fromAudit, describe(c.Name(), c.Type, c.Grade, c.Detail))
		}
		for _, server := range report.Compare(side(before), side(after), nil).Servers {
			for _, c := range server.Changes {
				if !slices.Contains(unseen, c.Type) {
					fromDiff = append(fromDiff, describe(c.Tool, c.Type, c.Grade, c.Detail))
				}
			}
		}
		if !slices.Equal(fromAudit, fromDiff) {
			l.t.Errorf("the audit finds %q, and diff %q", fromAudit, fromDiff)
		}
	})
}
