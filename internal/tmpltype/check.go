package tmpltype

import (
	"slices"
	"text/template/parse"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

// Limits on one check. A step is one node of a template, or a few bytes of its text.
const (
	maxPaths = 256
	maxSteps = 100_000
)

// A Checker checks templates within one budget of work. It is not safe for concurrent use.
type Checker struct {
	// Budget is the steps that are left.
	Budget int

	// run is kept between checks, for the memory of its slices.
	run run
}

// A Query is a template in its setting.
type Query struct {
	Template *tmpl.Template
	// Data is the type of the template's dot.
	Data Variant
	// Guard, if set, is a condition on the same data that must hold for the template to run.
	Guard *tmpl.Template
	// Want is what the rendered text must be.
	Want Want
	// KeepItems asks for Result.Items.
	KeepItems bool
}

// A Result says what a template does for all data of a type.
type Result struct {
	// AlwaysFails is set if it is proven that no data makes the template render what is wanted.
	AlwaysFails bool
	// Failure is how it fails for some likely data, or for all. It is nil if no such data was found.
	Failure *Failure
	// Slips are mistakes that spoil the text or the logic for some likely data.
	Slips []Slip
	// Unfinished is set if the check ran out of budget before it found data that works.
	Unfinished bool
	// Items is the type of the items of the JSON array that the template renders.
	Items Type
}

// A Failure is one way in which a template fails.
type Failure struct { //nolint:errname // It is a result to callers, and an error only on its way out of a run.
	// Node is the expression at which execution stops, and Reason a clause that says why.
	// Node is nil if the template runs, and Reason then describes the text that it renders.
	Node   parse.Node
	Reason string
	// Missing is the path of a missing value that leads to the failure, if one does.
	Missing []string
	// MixesNumbers is set if Node compares an int with a float64.
	MixesNumbers bool
}

// A Slip is a mistake that does not stop execution.
type Slip struct {
	Kind SlipKind
	// Node is the action that prints, the call of printf, or the word that is compared.
	Node parse.Node
	// Path leads to the value in the data. It is nil for a computed value.
	Path []string
	// Vocabulary is set for UnknownWord.
	Vocabulary *Vocabulary
}

// A SlipKind is one sort of Slip.
type SlipKind int8

// The sorts of slip.
const (
	// PrintsMissing renders "<no value>".
	PrintsMissing SlipKind = iota
	// PrintsMap renders Go's map[key:value].
	PrintsMap
	// PrintsLargeInteger renders a whole float64 of a million or more as 1e+06.
	PrintsLargeInteger
	// BadFormat renders a complaint of printf's, such as %!d(float64=3).
	BadFormat
	// UnknownWord compares a string with a word that it never is.
	UnknownWord
)

// maxSlips bounds the slips of one template.
const maxSlips = 16

// Check explores a template that parses.
func (c *Checker) Check(q Query) Result {
	e := c.explore(q, q.Template.Root.Nodes)
	if !e.complete && !e.works && e.failedIn != nil {
		// Many branches before a node that fails by itself make too many paths.
		alone := c.explore(Query{Template: q.Template, Data: q.Data}, []parse.Node{e.failedIn})
		if alone.complete && !alone.works && !alone.usedOuterVariable {
			e = alone
		}
	}
	e.Unfinished = !e.complete && !e.works
	e.AlwaysFails = e.complete && !e.works && e.anyFailure != nil
	if e.AlwaysFails && e.Failure == nil {
		e.Failure = e.anyFailure
	}
	if !e.complete || e.unknownItems {
		e.Items = nil
	}
	return e.Result
}

// An exploration gathers what the paths of one template came to.
type exploration struct {
	Result
	// complete is set if every path was followed, and works if one of them may succeed.
	complete, works bool
	// anyFailure is the first failure, likely or not.
	anyFailure *Failure
	// failedIn is the top-level node at which execution first stopped.
	failedIn parse.Node
	// usedOuterVariable is set if the nodes read a variable that other nodes may set.
	usedOuterVariable bool
	unknownItems      bool
}

// explore follows the path of first choices, then those that depart from it once,
// then twice and so on. So a check that is cut short has seen each branch.
func (c *Checker) explore(q Query, nodes []parse.Node) exploration {
	e := exploration{complete: true}
	r := &c.run
	allowed := max(min(c.Budget, maxSteps), 0)
	r.steps = allowed
	pending := [][]int{nil}
	for i := 0; i < len(pending) && r.steps >= 0; i++ {
		r.start(pending[i])
		e.follow(r, q, nodes)
		for at := len(pending[i]); at < len(r.choices); at++ {
			for option := 1; option < r.options[at]; option++ {
				if len(pending) == maxPaths {
					e.complete = false
					break
				}
				r.steps -= at / 8
				pending = append(pending, append(slices.Clone(r.choices[:at]), option))
			}
		}
	}
	e.complete = e.complete && r.steps >= 0
	c.Budget -= allowed - max(r.steps, 0)
	return e
}

// follow runs one path to its end.
func (e *exploration) follow(r *run, q Query, nodes []parse.Node) {
	data := r.newValue(q.Data)
	if q.Guard != nil && !r.passes(q.Guard, data) {
		return
	}
	stop := r.execute(q.Template, nodes, data)
	e.usedOuterVariable = e.usedOuterVariable || r.usedOuterVariable
	if r.steps < 0 {
		return
	}
	if !r.unlikely {
		e.addSlips(r.slips)
	}
	if stop != nil {
		if e.failedIn == nil {
			e.failedIn = r.topNode
		}
		e.addFailure(r, stop)
		return
	}
	if q.Want != WantText && !r.affords(r.output) {
		return
	}
	fit := r.output.fit(q.Want)
	if fit != never {
		e.works = true
	}
	if fit != plausible && e.Failure == nil {
		e.addFailure(r, &Failure{Reason: r.output.describe(), Missing: r.output.missing()})
	}
	if q.KeepItems && fit != never {
		e.addItems(r)
	}
}

func (e *exploration) addFailure(r *run, failure *Failure) {
	if e.anyFailure == nil {
		e.anyFailure = failure
	}
	if e.Failure == nil && !r.unlikely {
		e.Failure = failure
	}
}

func (e *exploration) addSlips(slips []slip) {
	for _, s := range slips {
		known := slices.ContainsFunc(e.Slips, func(other Slip) bool { return other.Kind == s.kind && other.Node == s.node })
		if !known && len(e.Slips) < maxSlips {
			e.Slips = append(e.Slips, Slip{Kind: s.kind, Node: s.node, Path: s.of.path(), Vocabulary: s.of.Vocabulary})
		}
	}
}

func (e *exploration) addItems(r *run) {
	list, _ := r.decode(r.output)
	switch {
	case list.Kind == Null || list.Size == Empty:
	case list.Items == nil || len(list.Items()) == 0 || len(e.Items) > maxVariants:
		e.unknownItems = true
	default:
		for _, item := range list.Items() {
			item.Unlikely = item.Unlikely || r.unlikely
			e.Items = append(e.Items, item)
		}
	}
}
