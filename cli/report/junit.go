package report

import (
	"encoding/xml"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/each"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
	Notes string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	History string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Details string `xml:",chardata"`
}

// JUnit writes the XML that CI systems show as a test report. A test that could not run is an
// error, since those systems take a skipped one for a success.
func (t *Tests) JUnit(p *Page) error {
	counts := junitCounts{"vmcp-guard", len(t.Results), t.Summary.Failed, t.Summary.NotRun}
	suite := junitSuite{junitCounts: counts, Notes: joinLines(t.notes())}
	for _, r := range t.Results {
		c := junitCase{Name: Line(r.Name), Class: Line(r.Server + inVariants(r.Variant)), File: Line(r.File), Line: r.Line}
		switch r.Status {
		case Passed:
			c.History = joinLines(r.history())
		case Failed:
			c.Failure = r.junitProblem()
		case NotRun:
			c.Error = r.junitProblem()
		}
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(junitSuites{junitCounts: counts, Suite: suite}, "", "  ")
	p.WriteString(xml.Header + string(data) + "\n")
	return err
}

func (r *TestResult) junitProblem() *junitProblem {
	return &junitProblem{Message: Line(r.Problems[0].Message), Type: string(r.Rule), Details: joinLines(slices.Concat(r.problems(), r.history()))}
}

// joinLines makes each line safe, and joins them.
func joinLines(lines []string) string {
	return strings.Join(each.Map(lines, Line), "\n")
}
