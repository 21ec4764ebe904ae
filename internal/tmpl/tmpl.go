// Package tmpl parses a step's Go template, finds what it reads without running it,
// and rewrites parts of it.
package tmpl

import (
	"errors"
	"strings"
	"text/template/parse"
)

// Limits on the templates that are read.
const (
	MaxBytes       = 64 << 10
	MaxParentheses = 1000
	// MaxVariables bounds declarations, since the parser searches them at each use of a variable.
	MaxVariables = 200
)

// ErrTooLong is the error of a template over a limit.
var ErrTooLong = errors.New("template too long")

// functions holds text/template's own functions, and the three that a vMCP adds.
// The parser asks only whether a name is there.
var functions = func() map[string]any {
	names := map[string]any{}
	for name := range strings.FieldsSeq("and call eq ge gt html index js le len lt ne not or print printf println slice urlquery json quote fromJson") {
		names[name] = true
	}
	return names
}()

// rootName is the name under which a vMCP parses each template.
const rootName = "expand"

// tolerant functions turn a missing value into something meant.
var tolerant = []string{"and", "or", "not", "eq", "ne", "json"}

// A Template is a string with actions in it.
type Template struct {
	// Err says why it does not parse.
	Err error
	// Source is the string, and Root its parse tree unless Err is set.
	Source string
	Root   *parse.ListNode
	Refs   []Ref
	// Assigns is set if it gives a variable a new value, and Rebinds if it declares or assigns $.
	Assigns, Rebinds bool

	// defined holds the templates that it defines, if there are any.
	defined map[string]*parse.Tree
}

// Defines reports whether {{template}} would find a name.
func (t *Template) Defines(name string) bool { return name == rootName || t.defined[name] != nil }

// A Ref is a read of the template's data whose keys are all known.
// Reads relative to a range, a with or a variable are left out.
type Ref struct {
	// Keys lead from the root: params, repo.
	Keys []string
	// Plain is set for the form .a.b.c, as opposed to $.a or index.
	Plain bool
	// Unguarded is set if the value is used, and nothing tests first that it is there.
	Unguarded bool
}

// Guards is a set of references that have been tested. The zero value is empty.
type Guards struct {
	// tests counts them by their first two keys, and within by their first alone.
	tests  map[[2]string]int
	within map[string]int
}

func guardKey(ref Ref) (key [2]string) {
	copy(key[:], ref.Keys)
	return key
}

// Add puts references in the set.
func (g *Guards) Add(refs []Ref) { g.count(refs, 1) }

func (g *Guards) count(refs []Ref, change int) {
	if g.tests == nil {
		g.tests = map[[2]string]int{}
		g.within = map[string]int{}
	}
	for _, ref := range refs {
		g.tests[guardKey(ref)] += change
		g.within[ref.Keys[0]] += change
	}
}

// Cover reports whether some test shows that the first two keys of a reference are there.
func (g *Guards) Cover(ref Ref) bool {
	if len(ref.Keys) == 1 {
		return g.within[ref.Keys[0]] > 0
	}
	return g.tests[guardKey(ref)] > 0 || g.tests[[2]string{ref.Keys[0]}] > 0
}

// Parse reads a template. It returns nil for a string with no action.
func Parse(source string) *Template {
	if !strings.Contains(source, "{{") {
		return nil
	}
	t := &Template{Source: source}
	if len(source) > MaxBytes || strings.Count(source, "(") > MaxParentheses || strings.Count(source, ":=") > MaxVariables {
		t.Err = ErrTooLong
		return t
	}
	trees, err := parse.Parse(rootName, source, "", "", functions)
	if err != nil {
		t.Err = errors.New(strings.Replace(err.Error(), "template: "+rootName+":", "line ", 1))
		return t
	}
	t.Root = trees[rootName].Root
	if len(trees) > 1 {
		t.defined = trees
	}
	w := walker{Template: t}
	w.list(t.Root, true)
	return t
}
