package tmpl

import (
	"slices"
	"text/template/parse"
)

// maxKeys is the longest path that makes a Ref through index or parentheses.
const maxKeys = 32

// A walker fills in a Template from its parse tree. DotIsRoot, which its methods
// take, is false inside a range or a with.
type walker struct {
	*Template
	// guards holds what the enclosing ifs, withs and ranges test.
	guards Guards
}

func (w *walker) list(list *parse.ListNode, dotIsRoot bool) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			w.pipe(node.Pipe, dotIsRoot, len(node.Pipe.Decl) == 0)
		case *parse.IfNode:
			w.branch(&node.BranchNode, dotIsRoot)
		case *parse.WithNode:
			w.branch(&node.BranchNode, dotIsRoot)
		case *parse.RangeNode:
			w.branch(&node.BranchNode, dotIsRoot)
		case *parse.TemplateNode:
			if node.Pipe != nil {
				w.pipe(node.Pipe, dotIsRoot, false)
			}
		}
	}
}

func (w *walker) branch(node *parse.BranchNode, dotIsRoot bool) {
	first := len(w.Refs)
	w.pipe(node.Pipe, dotIsRoot, false)
	tested := w.Refs[first:]
	w.guards.count(tested, 1)
	w.list(node.List, dotIsRoot && node.NodeType == parse.NodeIf)
	w.list(node.ElseList, dotIsRoot)
	w.guards.count(tested, -1)
}

// pipe reads a pipeline. Used is set if its value ends up in the rendered text.
func (w *walker) pipe(pipe *parse.PipeNode, dotIsRoot, used bool) {
	for _, command := range pipe.Cmds {
		used = used && !slices.Contains(tolerant, function(command))
	}
	for _, command := range pipe.Cmds {
		if keys, ok := w.command(command, dotIsRoot); ok {
			w.add(keys, command.Args[0], used)
			continue
		}
		for _, arg := range command.Args {
			w.argument(arg, dotIsRoot, used)
		}
	}
	w.noteVariables(pipe)
}

func (w *walker) noteVariables(pipe *parse.PipeNode) {
	w.Assigns = w.Assigns || pipe.IsAssign
	for _, variable := range pipe.Decl {
		w.Rebinds = w.Rebinds || variable.Ident[0] == "$"
	}
}

func (w *walker) argument(arg parse.Node, dotIsRoot, used bool) {
	if pipe, ok := arg.(*parse.PipeNode); ok {
		w.pipe(pipe, dotIsRoot, used)
		return
	}
	if keys, ok := w.keys(arg, dotIsRoot); ok {
		w.add(keys, arg, used)
		return
	}
	if chain, ok := arg.(*parse.ChainNode); ok {
		w.argument(chain.Node, dotIsRoot, used)
	}
}

func (w *walker) add(keys []string, node parse.Node, used bool) {
	if len(keys) == 0 {
		return
	}
	ref := Ref{Keys: keys, Plain: node.Type() == parse.NodeField}
	ref.Unguarded = used && !w.guards.Cover(ref)
	w.Refs = append(w.Refs, ref)
}

func function(command *parse.CommandNode) string {
	if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return name.Ident
	}
	return ""
}

// command returns the keys of a command that only reads: a lone field, or index with constant strings.
func (w *walker) command(command *parse.CommandNode, dotIsRoot bool) ([]string, bool) {
	if len(command.Args) == 1 {
		return w.keys(command.Args[0], dotIsRoot)
	}
	if function(command) != "index" {
		return nil, false
	}
	keys, ok := w.keys(command.Args[1], dotIsRoot)
	for _, arg := range command.Args[2:] {
		key, constant := arg.(*parse.StringNode)
		if !ok || !constant || len(keys) >= maxKeys {
			return nil, false
		}
		keys = append(slices.Clip(keys), key.Text)
	}
	return keys, ok
}

func (w *walker) keys(node parse.Node, dotIsRoot bool) ([]string, bool) {
	switch node := node.(type) {
	case *parse.DotNode:
		return nil, dotIsRoot
	case *parse.FieldNode:
		return node.Ident, dotIsRoot
	case *parse.VariableNode:
		return node.Ident[1:], node.Ident[0] == "$" && !w.Rebinds
	case *parse.ChainNode:
		keys, ok := w.keys(node.Node, dotIsRoot)
		if ok && len(keys) < maxKeys {
			return slices.Concat(keys, node.Field), true
		}
	case *parse.PipeNode:
		if len(node.Cmds) == 1 && len(node.Decl) == 0 {
			return w.command(node.Cmds[0], dotIsRoot)
		}
	}
	return nil, false
}
