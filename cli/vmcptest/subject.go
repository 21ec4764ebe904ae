package vmcptest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A subject is one vMCP, in one variant, with its tests.
type subject struct {
	vmcp *judge.Judgement
	// server names it in reports.
	server report.Server
	// position is found before the subjects run, since a kustomization's objects are traced to their files one at a time.
	position manifest.Position
	tests    []*test
	// doubts are clauses about what was not read of it. No test passes with one.
	doubts []string

	results []report.TestResult
	notes   []string
}

// doubtsOf returns what could make any answer about a vMCP wrong.
func doubtsOf(vmcp *judge.Judgement, w *workspace.Workspace) (doubts []string) {
	if len(w.Unread) > 0 {
		doubts = append(doubts, fmt.Sprintf("part of %s was not read, and may add to the vMCP (see the note)", w.Unread[0].File))
	}
	if unfilled := text.Distinct(slices.Concat(vmcp.Unfilled, vmcp.UnfilledInPolicies())); len(unfilled) > 0 {
		doubts = append(doubts, fmt.Sprintf("who gets what rests on %s, which is not filled in", text.QuoteAll(unfilled)))
	}
	for _, missing := range vmcp.Config.Missing {
		if missing.Ref.Kind.ShapesTools() {
			doubts = append(doubts, fmt.Sprintf("its %s is not among the files", missing.Ref))
		}
	}
	return doubts
}

func (r *Runner) runSubject(ctx context.Context, s *subject) {
	if r.Command == nil {
		for _, t := range s.tests {
			s.run(t.Name, t.position(), func(o *outcome) { trial{o, t, s.vmcp}.onModel() })
		}
		return
	}
	p := r.newProgram(s.vmcp)
	defer p.stop()
	if r.Only.MatchString(comparisonName) && ctx.Err() == nil {
		s.run(comparisonName, s.position, func(o *outcome) { p.compare(ctx, o) })
	}
	for _, t := range s.tests {
		if ctx.Err() == nil {
			s.run(t.Name, t.position(), func(o *outcome) { trial{o, t, s.vmcp}.onProgram(ctx, p) })
		}
	}
	if p.version != "" {
		s.notes = append(s.notes, fmt.Sprintf("The program calls its version %s.", text.Quote(p.version)))
	}
	if !s.vmcp.Starts && p.startErr == nil {
		s.notes = append(s.notes, fmt.Sprintf("As a whole, %s would not start.", &s.server))
	}
	if leftOut := p.leftOut(); len(leftOut) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("%s ran with stand-ins for its backends, and without %s.", &s.server, strings.Join(leftOut, ", ")))
	}
}

// notesOnClaims names the claims that the policies read and that a test of lacks does not give.
// Such a test may pass only because its token is barer than a real one.
func (s *subject) notesOnClaims() []string {
	read := slices.Concat(slices.Collect(maps.Keys(s.vmcp.Policies.Audiences(nil)[0].Claims)), s.vmcp.Policies.OtherClaims())
	var absent []string
	for _, t := range s.tests {
		claims := t.claimsOn(s.vmcp)
		for _, name := range read {
			outermost, _, _ := strings.Cut(name, ".")
			if len(t.Lacks) > 0 && claims[name] == nil && claims[outermost] == nil {
				absent = append(absent, name)
			}
		}
	}
	if absent = text.Distinct(absent); len(absent) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The policies of %s read the %s %s, which a test of lacks does not give. A real token may get more tools.",
		&s.server, text.Agree(len(absent), "claim", "claims"), text.QuoteAll(absent))}
}

func (s *subject) run(name string, at manifest.Position, work func(*outcome)) {
	o := &outcome{TestResult: report.TestResult{
		Name: name, Position: at, Status: report.Passed,
		Server: s.server.Namespace + "/" + s.server.Name, Variant: s.server.Variant,
	}}
	for _, doubt := range s.doubts {
		o.doubt(at, doubt)
	}
	if o.Status == report.Passed {
		work(o)
	}
	s.results = append(s.results, o.TestResult)
}

// leftOut returns the fields and backends of the vMCP that the program was not given.
func (p *program) leftOut() []string {
	left := sandbox.LeftOut(p.vmcp.Config)
	for _, b := range p.vmcp.Backends {
		if !slices.Contains(p.backends, b) {
			left = append(left, "the backend "+text.Quote(b.Name))
		}
	}
	return left
}
