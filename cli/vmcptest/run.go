package vmcptest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"vmcp-guard.dev/vmcp-guard/cli/child"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Runner holds what stays the same for all the tests of one command.
type Runner struct {
	Judge *judge.Judge
	// Command is ToolHive's program. If it is nil, tests run on our model.
	Command *child.Command
	// Only selects tests by their names.
	Only *regexp.Regexp
	// OnlyFiles selects test files by their paths, unless it is empty. Only their vMCPs are then run.
	OnlyFiles []string
	// Timeout limits the program's start, and each test on it.
	Timeout time.Duration
}

// Run runs the tests among a workspace's files. It fails if one of those is not a valid test file, or if ctx ends.
func (r *Runner) Run(ctx context.Context, w *workspace.Workspace) (*report.Tests, error) {
	tests, err := r.readTests(w)
	if err != nil {
		return nil, err
	}
	r.Judge.Lists.DialOnlyGiven()
	var subjects []*subject
	for _, vmcp := range r.Judge.All(ctx, w) {
		if vmcp.IsServer() {
			subjects = append(subjects, &subject{
				vmcp: &vmcp, server: r.Judge.Server(&vmcp), position: vmcp.Document().Locate(nil), doubts: doubtsOf(&vmcp, w),
			})
		}
	}
	if err := r.Judge.Lists.Err(); err != nil {
		return nil, err
	}
	all := &report.Tests{Notes: w.Caveats()}
	for _, t := range tests {
		if mistaken := assign(t, subjects); mistaken != nil {
			all.Add(mistaken.TestResult)
		}
	}
	if len(r.OnlyFiles) > 0 {
		subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return len(s.tests) == 0 })
	}
	// Each vMCP has a process of its own.
	iter.ForEach(subjects, func(s **subject) { r.runSubject(ctx, *s) })
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	someServeNothing := false
	for _, s := range subjects {
		if len(s.results) == 0 {
			continue
		}
		all.Add(s.results...)
		all.Servers = append(all.Servers, s.server)
		all.Notes = slices.Concat(all.Notes, s.notes, s.notesOnClaims())
		someServeNothing = someServeNothing || !s.vmcp.Starts || s.vmcp.ListFails()
	}
	if someServeNothing {
		all.Notes = append(all.Notes, judge.AdviceOnFailure(w))
	}
	return all, nil
}

func (r *Runner) readTests(w *workspace.Workspace) ([]*test, error) {
	var tests []*test
	for _, file := range w.Tests {
		isFile := func(path string) bool { return filepath.Clean(path) == file.Path }
		if len(r.OnlyFiles) > 0 && !slices.ContainsFunc(r.OnlyFiles, isFile) {
			continue
		}
		read, err := readFile(file)
		if err != nil {
			return nil, err
		}
		tests = append(tests, read...)
	}
	return slices.DeleteFunc(tests, func(t *test) bool { return !r.Only.MatchString(t.Name) }), nil
}

// assign gives a test to each vMCP that it names. If it has a mistake, it returns an outcome that says so instead.
func assign(t *test, subjects []*subject) *outcome {
	var named []*subject
	var vmcps []*judge.Judgement
	var names []string
	for _, s := range subjects {
		names = append(names, s.server.Name)
		if t.server == s.server.Name || t.server == s.server.Namespace+"/"+s.server.Name {
			named = append(named, s)
			vmcps = append(vmcps, s.vmcp)
		}
	}
	at, problem := t.serverAt, fmt.Sprintf("The files have no vMCP %s.%s", text.Quote(t.server), suggest(t.server, names))
	switch {
	case len(subjects) == 0:
		problem = "The paths hold no vMCP. Give those of the manifests too, such as the repository's root."
	case len(named) > 0:
		at, problem = findMistake(t, vmcps)
	}
	if problem != "" {
		mistaken := &outcome{TestResult: report.TestResult{Name: t.Name, Position: t.position(), Server: t.server, Status: report.NotRun}}
		mistaken.add(at.position(), problem)
		return mistaken
	}
	for _, s := range named {
		s.tests = append(s.tests, t)
	}
	return nil
}
