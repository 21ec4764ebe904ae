package vmcptest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// An outcome gathers the result of one test on one vMCP. It has passed until something is added.
type outcome struct {
	report.TestResult
	// wasRefused is set if the vMCP did not take the test's call at all.
	wasRefused bool
}

// fail adds a sentence that says what is broken.
func (o *outcome) fail(at yamlfile.Position, format string, args ...any) {
	o.Status = report.Failed
	o.add(at, fmt.Sprintf(format, args...))
}

// doubt adds a clause that says why the test cannot pass, although nothing is known to be broken.
func (o *outcome) doubt(at yamlfile.Position, clause string) {
	if o.Status == report.Passed {
		o.Status = report.NotRun
	}
	o.add(at, text.Sentence(clause))
}

func (o *outcome) add(at yamlfile.Position, message string) {
	if !slices.ContainsFunc(o.Problems, func(p report.TestProblem) bool { return p.Message == message }) {
		o.Problems = append(o.Problems, report.TestProblem{Position: at, Message: message})
	}
}

// addVerdict adds what came of the expectation at a place.
func (o *outcome) addVerdict(at place, v verdict) {
	for _, failure := range v.failures {
		o.fail(at.position(), "%s", failure)
	}
	if v.doubt != "" {
		o.doubt(at.position(), v.doubt)
	}
}

// addError adds why the program gave no tool list.
func (o *outcome) addError(err error) {
	if _, isRefused := errors.AsType[listError](err); isRefused {
		o.fail(o.Position, "The vMCP gave an error in place of its tools: %v", err)
		return
	}
	trouble, isTrouble := errors.AsType[*sandbox.ProgramError](err)
	if !isTrouble {
		o.doubt(o.Position, "the vMCP cannot be run, since "+err.Error())
		return
	}
	o.doubt(o.Position, trouble.Error())
	for line := range strings.Lines(trouble.Output) {
		o.Log = append(o.Log, strings.TrimRight(line, "\r\n"))
	}
}
