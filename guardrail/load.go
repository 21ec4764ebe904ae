package guardrail

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

const maxGuardrails = 200

// Flag is the command-line flag --guardrails. Setting it loads the file.
type Flag struct {
	Guardrails *Set
	path       string
}

// Set loads a file.
func (f *Flag) Set(path string) error {
	if f.path != "" {
		return errors.New("give one file, with all the guardrails in it")
	}
	f.path = path
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	f.Guardrails, err = Parse(data)
	if err == nil && f.Guardrails == nil {
		return errors.New("the file has no guardrails; to run with none, leave out the flag")
	}
	return err
}

func (f *Flag) String() string { return f.path }

// Type names the flag's value in help.
func (*Flag) Type() string { return "file" }

// written is one item of the file. The nodes keep their lines for errors.
type written struct {
	Name           string    `yaml:"name"`
	Match          yaml.Node `yaml:"match"`
	Tool           yaml.Node `yaml:"tool"`
	Server         yaml.Node `yaml:"server"`
	Message        string    `yaml:"message"`
	Level          string    `yaml:"level"`
	TrustOverrides bool      `yaml:"trustOverrides"`
}

var keys = []string{"name", "match", "tool", "server", "message", "level", "trustOverrides"}

// Parse reads a YAML list of guardrails, and checks the types of its expressions.
// An error names the guardrail and the position. An empty list gives nil.
func Parse(data []byte) (*Set, error) {
	items, err := readItems(data)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	if len(items) > maxGuardrails {
		return nil, fmt.Errorf("there are %d guardrails, and the limit is %d", len(items), maxGuardrails)
	}
	c, err := newCompiler(data)
	if err != nil {
		return nil, err
	}
	set := &Set{}
	for i, item := range items {
		g, err := c.compileGuardrail(item)
		if err == nil && slices.ContainsFunc(set.guardrails, func(other *Guardrail) bool { return other.Name == g.Name }) {
			err = fmt.Errorf("line %d: an earlier guardrail has that name", item.Line)
		}
		if err != nil {
			return nil, fmt.Errorf("guardrail %d (%s), %w", i+1, text.Quote(g.Name), err)
		}
		set.guardrails = append(set.guardrails, g)
	}
	return set, nil
}

// readItems returns the items of every document, so that files can be joined.
func readItems(data []byte) ([]*yaml.Node, error) {
	var items []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		switch root := document.Content[0]; {
		case root.Kind == yaml.SequenceNode:
			items = append(items, root.Content...)
		case root.Tag != "!!null":
			return nil, fmt.Errorf(`line %d: the file must be a list, with "- name:" at the start of each guardrail`, root.Line)
		}
	}
}

// A compiler compiles the guardrails of one file.
type compiler struct {
	// server and tool have the variables of each kind of expression.
	server, tool *cel.Env
	lines        []string
}

func newCompiler(file []byte) (c compiler, err error) {
	c.lines = strings.Split(string(file), "\n")
	c.server, err = cel.NewEnv(
		cel.EnableMacroCallTracking(), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets(),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.NativeTypes(ext.ParseStructTags(true), reflect.TypeFor[Server](), reflect.TypeFor[Tool]()), readObjects,
		cel.Variable("server", serverType),
		cel.Variable("tools", cel.ListType(toolType)),
	)
	if err != nil {
		return c, err
	}
	c.tool, err = c.server.Extend(cel.Variable("tool", toolType))
	return c, err
}

// compileGuardrail returns the guardrail as far as it could be read, even with an error.
func (c compiler) compileGuardrail(item *yaml.Node) (*Guardrail, error) {
	var w written
	if item.Decode(&w) != nil {
		return &Guardrail{}, fmt.Errorf("line %d: it must be a mapping, with true or false for trustOverrides and one text for each other key", item.Line)
	}
	g := &Guardrail{Name: w.Name, Message: text.Plain(strings.Join(strings.Fields(w.Message), " "), 500), WarnOnly: w.Level == "warn"}
	for i := 0; i < len(item.Content); i += 2 {
		if key := item.Content[i]; !slices.Contains(keys, key.Value) && key.Tag != "!!merge" {
			return g, fmt.Errorf("line %d: %s is not one of %s", key.Line, text.Quote(key.Value), strings.Join(keys, ", "))
		}
	}
	switch {
	case w.Name == "":
		return g, fmt.Errorf("line %d: it needs a name", item.Line)
	case !slices.Contains([]string{"", "deny", "warn"}, w.Level):
		return g, fmt.Errorf("line %d: level must be deny or warn, not %s", item.Line, text.Quote(w.Level))
	case w.Tool.IsZero() && w.Server.IsZero():
		return g, fmt.Errorf("line %d: it needs a tool or a server expression", item.Line)
	}
	if w.TrustOverrides {
		g.hints = trustingOverrides
	}
	var errs [3]error
	g.match, errs[0] = c.compile(c.server, "match", &w.Match)
	g.tool, errs[1] = c.compile(c.tool, "tool", &w.Tool)
	g.server, errs[2] = c.compile(c.server, "server", &w.Server)
	return g, cmp.Or(errs[:]...)
}

// compile returns nil for an absent expression.
func (c compiler) compile(env *cel.Env, key string, node *yaml.Node) (*expression, error) {
	if node.IsZero() {
		return nil, nil
	}
	if node.Alias != nil {
		node = node.Alias
	}
	at := fmt.Sprintf("line %d: %s", node.Line, key)
	switch {
	case c.startsWithTag(node):
		return nil, fmt.Errorf(`%s starts with "!", which YAML takes for a tag: put the expression in quotes`, at)
	case node.Kind != yaml.ScalarNode || node.Tag == "!!null":
		return nil, fmt.Errorf("%s must be an expression: put it in quotes", at)
	}
	checked, issues := env.Compile(node.Value)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at %d:%d of the expression: %s", at, first.Location.Line(), first.Location.Column()+1, text.Plain(first.Message, 300))
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("%s must be true or false, and is of type %s", at, checked.OutputType())
	}
	e, err := newExpression(env, checked)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	e.findOperands(env, checked.NativeRep(), checked.NativeRep().Expr())
	if len(e.operands) == 1 && e.operands[0].text == strings.TrimPrefix(e.text, "!") {
		e.operands = nil // The expression says it all.
	}
	return e, nil
}

// startsWithTag looks at the file itself, because the parser drops a lone "!"
// without a trace, and with it the negation that the author meant.
func (c compiler) startsWithTag(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return true
	}
	if node.Line > len(c.lines) {
		return false
	}
	line := []rune(c.lines[node.Line-1])
	return node.Column <= len(line) && line[node.Column-1] == '!'
}
