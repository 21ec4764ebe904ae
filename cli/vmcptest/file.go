// Package vmcptest runs the tests that users write of their vMCPs: on our model, and on
// ToolHive's own program if there is one. It has no workflow engine, so only that program runs calls.
package vmcptest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A test is one entry of a file's tests. Users store these, so no key may go or change its meaning.
type test struct {
	Name   string         `json:"name"`
	Claims authz.Claims   `json:"claims"`
	Has    []surface.Glob `json:"has"`
	Lacks  []surface.Glob `json:"lacks"`

	Call      string    `json:"call"`
	Arguments arguments `json:"arguments"`
	// WrittenAnswers, WrittenResults and WrittenCalls are read into the fields below.
	WrittenAnswers []jsontext.Value          `json:"answers"`
	WrittenResults map[string]jsontext.Value `json:"results"`
	WrittenCalls   []jsontext.Value          `json:"calls"`
	Output         jsontext.Value            `json:"output"`
	Fails          bool                      `json:"fails"`

	place `json:"-"`
	// server is NAME or NAMESPACE/NAME, and serverAt is where the file says so.
	server   string
	serverAt place
	answers  []answer
	results  map[string]results
	// calls is nil if the test does not say what the backends get.
	calls []expectedCall
}

// arguments are those of a call. Their values may be any JSON.
type arguments map[string]jsontext.Value

// An answer is what the caller says to one question.
type answer struct {
	action  string
	content jsontext.Value
}

// The actions of an answer.
const (
	accept  = "accept"
	decline = "decline"
	cancel  = "cancel"
)

// A result is what a stand-in gives for one call.
type result struct {
	Structured jsontext.Value `json:"structured"`
	Text       *string        `json:"text"`
	Error      *string        `json:"error"`
}

// results are those of one tool.
type results struct {
	items []result
	// repeats is set if there is one item for every call, and not one for each.
	repeats bool
}

type expectedCall struct {
	Tool      string    `json:"tool"`
	Arguments arguments `json:"arguments"`
}

// A place is a field of a test file.
type place struct {
	document *yamlfile.Mapping
	path     *toolhive.Path
}

func (p place) child(key string) place { return place{p.document, p.path.Child(key)} }
func (p place) at(index int) place     { return place{p.document, p.path.At(index)} }

func (p place) position() yamlfile.Position {
	at, _ := p.document.Locate(p.path)
	return at
}

func (p place) errorf(format string, args ...any) error {
	return yamlfile.Errorf(p.position(), format, args...)
}

// readFile returns the tests of every document in a file.
func readFile(file *tree.Entry) ([]*test, error) {
	if _, err := file.Text(); err != nil {
		return nil, yamlfile.ErrorIn(file.Name(), err)
	}
	contents := file.Contents()
	if err := contents.Err(); err != nil {
		return nil, err
	}
	if len(contents.Mappings) == 0 {
		return nil, yamlfile.Errorf(yamlfile.Position{File: file.Name()}, "it has no tests; it needs the keys server and tests")
	}
	var tests []*test
	for _, document := range contents.Mappings {
		read, err := readDocument(place{document: document})
		if err != nil {
			return nil, err
		}
		tests = append(tests, read...)
	}
	return tests, nil
}

func readDocument(top place) ([]*test, error) {
	if top.document.Within != nil {
		return nil, top.errorf("a test file must be a mapping with the keys server and tests, and not a list")
	}
	data, err := toJSON(top.document.Written())
	if err != nil {
		return nil, top.errorf("%v", err)
	}
	var document struct {
		Server string           `json:"server"`
		Tests  []jsontext.Value `json:"tests"`
	}
	switch err := decode(top, data, &document); {
	case err != nil:
		return nil, err
	case document.Server == "":
		return nil, top.errorf("server is missing; give the vMCP's NAME, or its NAMESPACE/NAME")
	case len(document.Tests) == 0:
		return nil, top.errorf("it has no tests")
	}
	tests := make([]*test, len(document.Tests))
	for i, written := range document.Tests {
		tests[i] = &test{place: top.child("tests").at(i), server: document.Server, serverAt: top.child("server")}
		if err := tests[i].read(written); err != nil {
			return nil, err
		}
	}
	return tests, nil
}

// toJSON reads YAML 1.2, in which an argument can be called n, and have the value no.
func toJSON(document []byte) (jsontext.Value, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return nil, err
	}
	keepAsText(&root)
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value, json.Deterministic(true))
}

// keepAsText makes strings of all keys and dates, since JSON has no other form for them.
func keepAsText(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.Tag != "!!merge"
		if isKey || child.Tag == "!!timestamp" {
			child.Tag = "!!str"
		}
		keepAsText(child)
	}
}

// decode reads a mapping into a struct. It refuses a key that the struct lacks, and one with no value.
func decode[T any](at place, data jsontext.Value, into *T) error {
	keys := keysOf(reflect.TypeFor[T]())
	written := yamlfile.FieldsOf(data)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		nearest, _ := text.Nearest(key, slices.Values(keys))
		switch {
		case !slices.Contains(keys, key) && nearest != "":
			return at.child(key).errorf("unknown key %s; did you mean %s?", text.Quote(key), nearest)
		case !slices.Contains(keys, key):
			return at.child(key).errorf("unknown key %s; the keys here are %s", text.Quote(key), strings.Join(keys, ", "))
		case written[key].Kind() == jsontext.KindNull:
			return at.child(key).errorf("%s has no value; give it one, such as [] for an empty list, or leave the key out", key)
		}
	}
	if bad := toolhive.DecodeAt(at.path, data, into); bad != nil {
		return place{at.document, bad.Path}.errorf("%s %s", bad.Path, bad.Problem)
	}
	return nil
}

func keysOf(structure reflect.Type) (keys []string) {
	for field := range structure.Fields() {
		if key := field.Tag.Get("json"); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (t *test) read(data jsontext.Value) error {
	if err := cmp.Or(decode(t.place, data, t), t.validate(yamlfile.FieldsOf(data))); err != nil {
		return err
	}
	return cmp.Or(t.readAnswers(), t.readResults(), t.readCalls())
}

func (t *test) validate(written yamlfile.Fields) error {
	for _, key := range []string{"arguments", "answers", "results", "calls", "output", "fails"} {
		if t.Call == "" && written[key] != nil {
			return t.child(key).errorf("%s needs a call, and this test has none", key)
		}
	}
	for at, glob := range t.globs {
		if _, err := surface.ParseGlob(string(glob)); err != nil {
			return at.errorf("%v", err)
		}
	}
	subject, hasSubject := t.Claims["sub"]
	switch name, _ := subject.(string); {
	case t.Name == "":
		return t.errorf("this test has no name")
	case t.Call == "" && len(t.Has)+len(t.Lacks) == 0:
		return t.errorf("this test expects nothing; give it has, lacks or a call")
	case t.Fails && t.Output != nil:
		return t.child("output").errorf("a call that fails has no output; give output or fails, not both")
	case hasSubject && name == "":
		return t.child("claims").child("sub").errorf("the claim sub must be a string, since ToolHive lets no other token call anything")
	default:
		return nil
	}
}

// globs yields the patterns of has and of lacks.
func (t *test) globs(yield func(place, surface.Glob) bool) {
	for i, glob := range slices.Concat(t.Has, t.Lacks) {
		at := t.child("has").at(i)
		if i >= len(t.Has) {
			at = t.child("lacks").at(i - len(t.Has))
		}
		if !yield(at, glob) {
			return
		}
	}
}

// readAnswers takes an action as a word, or as the one key of a mapping.
func (t *test) readAnswers() error {
	for i, written := range t.WrittenAnswers {
		var a answer
		_ = json.Unmarshal(written, &a.action) // A mapping leaves it empty.
		if fields := yamlfile.FieldsOf(written); len(fields) == 1 {
			for action, content := range fields {
				a = answer{action, content}
			}
		}
		switch content := string(a.content); {
		case a.action == accept && a.content.Kind() == jsontext.KindBeginObject:
		case slices.Contains([]string{accept, decline, cancel}, a.action) && slices.Contains([]string{"", "null", "true", "{}"}, content):
			a.content = nil
		default:
			return t.child("answers").at(i).errorf("an answer must be decline, cancel, or the fields of the form, as in {accept: {sure: true}}")
		}
		t.answers = append(t.answers, a)
	}
	return nil
}

func (t *test) readResults() error {
	t.results = map[string]results{}
	for _, tool := range slices.Sorted(maps.Keys(t.WrittenResults)) {
		written := []jsontext.Value{t.WrittenResults[tool]}
		read := results{repeats: written[0].Kind() != jsontext.KindBeginArray}
		if !read.repeats {
			written = nil
			_ = json.Unmarshal(t.WrittenResults[tool], &written) // It is a list.
		}
		read.items = make([]result, len(written))
		for i := range written {
			at := t.child("results").child(tool)
			if !read.repeats {
				at = at.at(i)
			}
			item := &read.items[i]
			if err := decode(at, written[i], item); err != nil {
				return err
			}
			if item.Error != nil && (item.Text != nil || item.Structured != nil) {
				return at.errorf("a result that has an error can have no text, and nothing structured")
			}
		}
		t.results[tool] = read
	}
	return nil
}

func (t *test) readCalls() error {
	if t.WrittenCalls == nil {
		return nil
	}
	t.calls = make([]expectedCall, len(t.WrittenCalls))
	for i, written := range t.WrittenCalls {
		at := t.child("calls").at(i)
		if err := decode(at, written, &t.calls[i]); err != nil {
			return err
		}
		if t.calls[i].Tool == "" {
			return at.errorf("this call has no tool; name one as <backend>.<own name>")
		}
	}
	return nil
}
