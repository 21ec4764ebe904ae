package tmpltype

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template/parse"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

// A run is one execution of a template, along one path.
type run struct {
	// script holds the first choices to make. Every later choice is the first option.
	script []int
	// choices holds the choices that were made, and options how many there were for each.
	choices, options []int
	// unlikely is set once the path rests on something that may never occur.
	unlikely bool
	// steps is the work that is left. Below zero, the run stops.
	steps int

	template  *tmpl.Template
	variables []variable
	output    Text
	slips     []slip
	// topNode is the top-level node that is being executed.
	topNode           parse.Node
	usedOuterVariable bool
	values            []value
}

type variable struct {
	name  string
	value *value
}

type slip struct {
	kind SlipKind
	node parse.Node
	of   *value
}

// What interrupts a list of nodes, other than a Failure.
var (
	errBreak    = errors.New("break")
	errContinue = errors.New("continue")
	errSpent    = errors.New("out of steps")
)

func (f *Failure) Error() string { return f.Reason }

// fail returns the failure of an expression on some operands.
func fail(node parse.Node, reason string, operands ...*value) *Failure {
	f := &Failure{Node: node, Reason: reason}
	if i := slices.IndexFunc(operands, func(v *value) bool { return v.Kind == Missing }); i >= 0 {
		f.Missing = operands[i].path()
	}
	return f
}

func (r *run) start(script []int) {
	r.script = script
	r.choices = r.choices[:0]
	r.options = r.options[:0]
	r.values = r.values[:0]
	r.unlikely = false
	r.usedOuterVariable = false
	r.spend(1)
}

func (r *run) spend(steps int) { r.steps -= steps }

// affords charges for reading a text, and reports whether the run may go on to do so.
func (r *run) affords(text Text) bool {
	r.spend(len(text) + text.size()/bytesPerStep)
	return r.steps >= 0
}

// choose returns which of some options the path takes.
func (r *run) choose(options int) int {
	if options == 1 {
		return 0
	}
	choice := 0
	if len(r.choices) < len(r.script) {
		choice = r.script[len(r.choices)]
	}
	r.choices = append(r.choices, choice)
	r.options = append(r.options, options)
	return choice
}

// either chooses between true and false.
func (r *run) either() bool { return r.choose(2) == 0 }

func (r *run) note(kind SlipKind, node parse.Node, of *value) {
	r.slips = append(r.slips, slip{kind, node, of})
}

// execute renders nodes of a template into r.output, and returns the failure that stops it, if any.
func (r *run) execute(t *tmpl.Template, nodes []parse.Node, data *value) *Failure {
	r.template = t
	r.variables = append(r.variables[:0], variable{"$", data})
	r.output = r.output[:0]
	r.slips = r.slips[:0]
	for _, node := range nodes {
		r.topNode = node
		if err := r.walk(node, data); err != nil {
			failure, _ := errors.AsType[*Failure](err)
			return failure
		}
	}
	return nil
}

// passes runs a condition, and reports whether the path goes on to what it guards.
func (r *run) passes(guard *tmpl.Template, data *value) bool {
	if r.execute(guard, guard.Root.Nodes, data) != nil || !r.affords(r.output) {
		return false
	}
	if rendered, known := r.output.constant(); known {
		return slices.Contains(trueWords, rendered)
	}
	// The text depends on values that are not known, so the guard may be what keeps a later failure away.
	r.unlikely = true
	return true
}

func (r *run) walk(node parse.Node, dot *value) error {
	r.spend(1)
	if r.steps < 0 {
		return errSpent
	}
	switch node := node.(type) {
	case *parse.TextNode:
		r.output = append(r.output, part{form: literal, bytes: node.Text})
	case *parse.ActionNode:
		return r.action(node, dot)
	case *parse.IfNode:
		return r.branch(&node.BranchNode, dot)
	case *parse.WithNode:
		return r.branch(&node.BranchNode, dot)
	case *parse.RangeNode:
		return r.loop(node, dot)
	case *parse.BreakNode:
		return errBreak
	case *parse.ContinueNode:
		return errContinue
	case *parse.TemplateNode:
		return r.invoke(node, dot)
	}
	return nil
}

func (r *run) walkList(list *parse.ListNode, dot *value) error {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		if err := r.walk(node, dot); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) action(node *parse.ActionNode, dot *value) error {
	v, err := r.pipeline(node.Pipe, dot)
	if err != nil || len(node.Pipe.Decl) > 0 {
		return err
	}
	r.output = r.appendPrinted(r.output, v, node, noValue)
	return nil
}

// invoke stands for {{template}}. It does not enter the other template, which may render anything.
func (r *run) invoke(node *parse.TemplateNode, dot *value) error {
	if !r.template.Defines(node.Name) {
		return fail(node, "no template of that name is defined")
	}
	if node.Pipe != nil {
		if _, err := r.pipeline(node.Pipe, dot); err != nil {
			return err
		}
	}
	r.output = append(r.output, part{form: anyText})
	return nil
}

func (r *run) dropVariables(keep int) { r.variables = r.variables[:keep] }

// branch executes an if or a with.
func (r *run) branch(node *parse.BranchNode, dot *value) error {
	defer r.dropVariables(len(r.variables))
	v, err := r.pipeline(node.Pipe, dot)
	switch {
	case err != nil:
		return err
	case !r.isTrue(v):
		return r.walkList(node.ElseList, dot)
	case node.NodeType == parse.NodeWith:
		return r.walkList(node.List, v)
	default:
		return r.walkList(node.List, dot)
	}
}

// exactIterations is how many iterations of a range are followed one by one.
const exactIterations = 2

func (r *run) loop(node *parse.RangeNode, dot *value) error {
	defer r.dropVariables(len(r.variables))
	over, err := r.pipeline(node.Pipe, dot)
	if err != nil {
		return err
	}
	var runs bool
	switch over.Kind {
	case Bool, Float, String:
		return fail(node.Pipe, fmt.Sprintf("range cannot iterate over %s", over.Kind))
	case Int:
		if len(node.Pipe.Decl) > 1 {
			return fail(node.Pipe, "a range over an int has only one variable")
		}
		n, known := over.Constant.(int)
		runs = known && n > 0 || !known && r.either()
	default:
		runs = r.isTrue(over)
	}
	if runs {
		err = r.iterate(node, over)
	} else {
		err = r.walkList(node.ElseList, dot)
	}
	if errors.Is(err, errBreak) {
		return nil
	}
	return err
}

// iterate executes the body of a range at least once.
func (r *run) iterate(node *parse.RangeNode, over *value) error {
	for range exactIterations {
		if err := r.iteration(node, over); err != nil && !errors.Is(err, errContinue) {
			return err
		}
		if r.either() {
			return nil
		}
		// A constant may have no further item.
		r.unlikely = r.unlikely || over.Kind != List && over.Kind != Any
	}
	// Further iterations may render anything, and assign anything.
	r.output = append(r.output, part{form: anyText})
	if r.template.Assigns {
		r.spend(len(r.variables))
		for i := range r.variables {
			r.variables[i].value = r.ofKind(Any)
		}
	}
	r.unlikely = true
	return nil
}

func (r *run) iteration(node *parse.RangeNode, over *value) error {
	defer r.dropVariables(len(r.variables))
	var index, item *value
	switch over.Kind {
	case List:
		index = r.ofKind(Int)
		item = r.item(over)
	case Map:
		index = r.ofKind(String)
		item = r.ofKind(Any)
	case Int:
		item = r.ofKind(Int)
		item.byte = over.byte
	default:
		index = r.ofKind(Any)
		item = r.ofKind(Any)
	}
	names := node.Pipe.Decl
	if len(names) > 1 {
		// An index is what tells the first iteration from the others, as in {{if $i}},{{end}}.
		// It is not tracked, so what follows a test of it is not certain to occur.
		index.untracked = true
		if err := r.assign(names[0], index); err != nil {
			return err
		}
	}
	if len(names) > 0 {
		if err := r.assign(names[len(names)-1], item); err != nil {
			return err
		}
	}
	return r.walkList(node.List, item)
}

// find returns the innermost variable of a name.
func (r *run) find(node *parse.VariableNode) (*variable, error) {
	r.spend(len(r.variables) / 8)
	name := node.Ident[0]
	r.usedOuterVariable = r.usedOuterVariable || name == "$" && r.template.Rebinds
	for i := range slices.Backward(r.variables) {
		if r.variables[i].name == name {
			return &r.variables[i], nil
		}
	}
	r.usedOuterVariable = true
	return nil, fail(node, "the variable is not defined here")
}

func (r *run) assign(node *parse.VariableNode, v *value) error {
	found, err := r.find(node)
	if err == nil {
		found.value = v
	}
	return err
}

func (r *run) pipeline(pipe *parse.PipeNode, dot *value) (*value, error) {
	var result *value
	for _, command := range pipe.Cmds {
		var err error
		result, err = r.command(command, dot, result)
		if err != nil {
			return nil, err
		}
		if result.Kind == Null {
			// A pipeline unwraps each result from its interface, which leaves nothing of a null.
			result = r.pick(Absent, result.parent, result.key)
		}
	}
	for _, name := range pipe.Decl {
		if !pipe.IsAssign {
			r.variables = append(r.variables, variable{name.Ident[0], result})
		} else if err := r.assign(name, result); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// command evaluates one stage of a pipeline. Piped is the result of the stage before, or nil.
func (r *run) command(command *parse.CommandNode, dot, piped *value) (*value, error) {
	first := command.Args[0]
	if name, isCall := first.(*parse.IdentifierNode); isCall {
		return r.call(call{name: name.Ident, node: command, args: command.Args[1:], dot: dot, piped: piped})
	}
	if first.Type() == parse.NodeNil {
		return nil, fail(command, "nil is not a command")
	}
	v, err := r.operand(first, dot)
	if err != nil || len(command.Args) == 1 && piped == nil {
		return v, err
	}
	// Arguments pass unnoticed only after a field of something that is missing.
	if readsField(first) && (v.Kind == Any || v.Kind == Missing) {
		return v, nil
	}
	return nil, fail(command, "only a function takes arguments")
}

func readsField(node parse.Node) bool {
	variable, isVariable := node.(*parse.VariableNode)
	return node.Type() == parse.NodeField || node.Type() == parse.NodeChain || isVariable && len(variable.Ident) > 1
}

func (r *run) operand(node parse.Node, dot *value) (*value, error) {
	r.spend(1)
	if r.steps < 0 {
		return nil, errSpent
	}
	switch node := node.(type) {
	case *parse.DotNode:
		return dot, nil
	case *parse.FieldNode:
		return r.fields(node, dot, node.Ident)
	case *parse.VariableNode:
		found, err := r.find(node)
		if err != nil {
			return nil, err
		}
		return r.fields(node, found.value, node.Ident[1:])
	case *parse.ChainNode:
		v, err := r.operand(node.Node, dot)
		if err != nil {
			return nil, err
		}
		return r.fields(node, v, node.Field)
	case *parse.PipeNode:
		return r.pipeline(node, dot)
	case *parse.IdentifierNode:
		return r.call(call{name: node.Ident, node: node, dot: dot})
	case *parse.BoolNode:
		return r.constant(node.True), nil
	case *parse.StringNode:
		return r.constant(node.Text), nil
	case *parse.NumberNode:
		return r.number(node), nil
	case *parse.NilNode:
		return r.ofKind(Missing), nil
	default:
		return r.ofKind(Any), nil
	}
}

// number gives a constant the type that its spelling suggests, as Go does.
func (r *run) number(node *parse.NumberNode) *value {
	decimal := !strings.ContainsAny(node.Text, "xX'i")
	switch {
	case decimal && node.IsFloat && strings.ContainsAny(node.Text, ".eE"):
		return r.constant(node.Float64)
	case decimal && node.IsInt:
		return r.constant(int(node.Int64))
	default:
		return r.ofKind(Any)
	}
}

func (r *run) fields(node parse.Node, v *value, keys []string) (*value, error) {
	r.spend(len(keys))
	for _, key := range keys {
		switch v.Kind {
		case Missing:
			return v, nil
		case Map, Any:
			v = r.field(v, key)
		default:
			return nil, fail(node, fmt.Sprintf("%s has no fields", v.Kind))
		}
	}
	return v, nil
}
