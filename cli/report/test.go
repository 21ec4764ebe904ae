package report

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
)

// Tests is the result of the test command.
type Tests struct {
	Results []TestResult `json:"tests"`
	// Servers are the vMCPs that were tested.
	Servers []Server    `json:"servers"`
	Notes   []string    `json:"notes"`
	Summary TestSummary `json:"summary"`
}

// A TestSummary counts results.
type TestSummary struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	NotRun int `json:"notRun"`
}

// A TestStatus is how a test ended.
type TestStatus string

// The statuses. A test is not run if any part of it could not be, and none has failed.
const (
	Passed TestStatus = "passed"
	Failed TestStatus = "failed"
	NotRun TestStatus = "not-run"
)

// A TestResult is that of one test on one vMCP.
type TestResult struct {
	Name              string `json:"name"`
	Server            string `json:"server"`
	Variant           string `json:"variant,omitzero"`
	manifest.Position `json:",inline"`
	Status            TestStatus `json:"status"`
	// Rule is set if the failure is a finding of one.
	Rule      policy.ID      `json:"rule,omitzero"`
	Problems  []TestProblem  `json:"problems"`
	Calls     []TestCall     `json:"calls,omitempty"`
	Questions []TestQuestion `json:"questions,omitempty"`
	// Output is what the test's call gave, and Error is what it gave in place of that.
	Output jsontext.Value `json:"output,omitzero"`
	Error  string         `json:"error,omitzero"`
	// Log is the end of what the program wrote, if it ended or hung.
	Log []string `json:"log,omitempty"`
}

// A TestProblem is one reason for which a test has not passed.
type TestProblem struct {
	manifest.Position `json:",inline"`
	Message           string `json:"message"`
}

// A TestCall is one call that a backend's stand-in got.
type TestCall struct {
	// Tool is <backend>.<own name>.
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Outcome   CallOutcome    `json:"outcome"`
	// Refusal says what is wrong with the arguments.
	Refusal string `json:"refusal,omitzero"`
	// Unchecked is set if the tool's schema could not be compiled.
	Unchecked bool `json:"unchecked,omitzero"`
}

// A CallOutcome is what a stand-in did with a call.
type CallOutcome string

// The outcomes.
const (
	Answered  CallOutcome = "answered"
	GaveError CallOutcome = "error"
	Refused   CallOutcome = "refused"
	NoResult  CallOutcome = "no-result"
)

// A TestQuestion is one that a composite put to the caller.
type TestQuestion struct {
	Message string `json:"message"`
	// Answer is accept, decline or cancel. It is empty if the test has none.
	Answer string `json:"answer"`
	// After counts the calls that came before it.
	After int `json:"after"`
}

// Add appends results, and counts them.
func (t *Tests) Add(results ...TestResult) {
	t.Results = append(t.Results, results...)
	for _, r := range results {
		switch r.Status {
		case Passed:
			t.Summary.Passed++
		case Failed:
			t.Summary.Failed++
		case NotRun:
			t.Summary.NotRun++
		}
	}
}

// notes are all that qualifies the results, each once.
func (t *Tests) notes() []string {
	var backends []Backend
	var releases, unchecked []string
	for _, s := range t.Servers {
		backends = append(backends, s.Backends...)
		releases = append(releases, s.Release.sentence())
	}
	for _, r := range t.Results {
		for _, call := range r.Calls {
			if call.Unchecked {
				unchecked = append(unchecked, fmt.Sprintf("The schema of %s does not compile, so its arguments were not checked.", text.Quote(call.Tool)))
			}
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(t.Notes, unchecked, describeEvidence(backends), releases), func(note string) bool {
		isRepeat := seen[note]
		seen[note] = true
		return isRepeat
	})
}

func (t *Tests) verdict() string {
	verdict := fmt.Sprintf("%s: %d passed, %d failed", text.Count(len(t.Results), "test"), t.Summary.Passed, t.Summary.Failed)
	if t.Summary.NotRun > 0 {
		verdict += fmt.Sprintf(", %d could not run", t.Summary.NotRun)
	}
	return verdict + "."
}

// subject gives the vMCP, the test and, for a finding, its rule.
func (r *TestResult) subject() string {
	subject := fmt.Sprintf("%s%s: %s", word(r.Server), inVariants(r.Variant), r.Name)
	if r.Rule != "" {
		return fmt.Sprintf("[%s] %s", r.Rule, subject)
	}
	return subject
}

// problems returns a line for each. One that is not at the test's own line says where it is.
func (r *TestResult) problems() (lines []string) {
	for _, problem := range r.Problems {
		if problem.Line == r.Line {
			lines = append(lines, problem.Message)
		} else {
			lines = append(lines, fmt.Sprintf("line %d: %s", problem.Line, problem.Message))
		}
	}
	return lines
}

// history returns a line for each thing that happened in the test's call, in order.
func (r *TestResult) history() (lines []string) {
	questions := r.Questions
	for position := 0; position <= len(r.Calls); position++ {
		for ; len(questions) > 0 && questions[0].After == position; questions = questions[1:] {
			lines = append(lines, questions[0].String())
		}
		if position < len(r.Calls) {
			lines = append(lines, r.Calls[position].String())
		}
	}
	if r.Error != "" {
		lines = append(lines, "error   "+r.Error)
	}
	if len(r.Output) > 0 {
		lines = append(lines, "output  "+string(r.Output))
	}
	for _, line := range r.Log {
		lines = append(lines, "log     "+line)
	}
	return lines
}

func (q TestQuestion) String() string {
	if q.Answer == "" {
		return fmt.Sprintf("asked   %q (the test has no answer)", q.Message)
	}
	return fmt.Sprintf("asked   %q (%s)", q.Message, q.Answer)
}

func (c TestCall) String() string {
	line := fmt.Sprintf("called  %s %s", word(c.Tool), c.Arguments)
	switch c.Outcome {
	case GaveError:
		return line + " (gave the test's error)"
	case Refused:
		return line + " (refused: " + c.Refusal + ")"
	case NoResult:
		return line + " (the test has no result)"
	default:
		return line
	}
}

// Text writes each test that has not passed as a compiler would. Verbose adds the others.
func (t *Tests) Text(p *Page, verbose bool) {
	var lastLog []string
	for _, r := range t.Results {
		switch r.Status {
		case Failed:
			p.line(red, "%s: FAIL %s", r.Position, r.subject())
		case NotRun:
			p.line(yellow, "%s: NOT RUN %s", r.Position, r.subject())
		case Passed:
			if !verbose {
				continue
			}
			p.line(green, "%s: PASS %s", r.Position, r.subject())
		}
		// A program that does not start has the same to say to each of its tests.
		if slices.Equal(r.Log, lastLog) {
			r.Log = nil
		} else {
			lastLog = r.Log
		}
		for _, line := range r.problems() {
			p.line(plain, "    %s", line)
		}
		for _, line := range r.history() {
			p.line(faint, "      %s", line)
		}
		p.line(plain, "")
	}
	p.Notes(t.notes())
	p.line(bold, "%s", t.verdict())
}
