package authz

import (
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// Cedar's variables.
const (
	Principal = "principal"
	Action    = "action"
	Resource  = "resource"
	Context   = "context"
)

// The prefixes that ToolHive puts before the names of claims and of arguments.
const (
	ClaimPrefix    = "claim_"
	ArgumentPrefix = "arg_"
)

// ToolAttributes are those that a tool can have, beside its arguments.
var ToolAttributes = []string{
	catalog.ReadOnly.String(), catalog.Destructive.String(), catalog.OpenWorld.String(), catalog.Idempotent.String(),
	"name", "operation", "feature",
}

// Mentions are what a policy names, each as often as it does.
type Mentions struct {
	// Tools are the names in Tool::"name", and those that resource.name is compared with.
	Tools []string
	// Patterns are those that resource.name is matched with.
	Patterns []Pattern
	// Servers are the names in MCP::"name".
	Servers []string
	// Backends are the names in Backend::"name", on a release whose tools are in those.
	Backends []string
	// Arguments are the attributes that it reads of a call's arguments, without their prefix.
	Arguments []string
	// Groups is set if it asks whether the caller is in a group.
	Groups bool
	// Impossible are the entities and types that it compares a variable with, and that no request has there.
	Impossible []Comparison
	// Unknown are the attributes that it reads, and that no request has.
	Unknown []Attribute

	// literals are its strings, and the ids of its entities.
	literals []string
}

// A Comparison is that of a variable with an entity, or with a type alone if ID is empty.
type Comparison struct {
	Variable, Type, ID string
	// Within is set for "in".
	Within bool
}

// An Attribute is one of a variable's.
type Attribute struct{ Variable, Name string }

// A Pattern is the right side of "like".
type Pattern struct {
	// Text is as Cedar writes it, without the quotes.
	Text    string
	pattern cedar.Pattern
}

// Matches reports whether a name is like the pattern.
func (p Pattern) Matches(name string) bool { return p.pattern.Match(cedar.String(name)) }

// A termReader walks one term, and notes what it names and what it depends on.
type termReader struct {
	set      *Set
	mentions *Mentions
	term     *term
}

// visit returns false if it has dealt with the node's children too.
func (r termReader) visit(node ast.IsNode) bool {
	r.term.work++
	switch n := node.(type) {
	case ast.NodeValue:
		r.literal(n.Value)
	case ast.NodeTypeVariable:
		r.term.readsWholeContext = r.term.readsWholeContext || n.Name == Context
		r.term.reads |= map[cedar.String]inputs{Principal: theCaller, Context: theCaller | theArguments, Resource: theTool}[n.Name]
	case ast.NodeTypeAccess:
		return !r.attribute(n.StrOpNode)
	case ast.NodeTypeHas:
		return !r.attribute(n.StrOpNode)
	case ast.NodeTypeIs:
		return !r.typeTest(n)
	case ast.NodeTypeIsIn:
		return !r.typeTest(n.NodeTypeIs) || !r.comparison(n.Left, n.Entity, true)
	case ast.NodeTypeIn:
		return !r.comparison(n.Left, n.Right, true)
	case ast.NodeTypeEquals:
		return !r.equality(n.BinaryNode)
	case ast.NodeTypeNotEquals:
		return !r.equality(n.BinaryNode)
	case ast.NodeTypeContains:
		r.nameComparison(n.Right, n.Left)
	case ast.NodeTypeLike:
		r.like(n)
	case ast.NodeTypeExtensionCall:
		r.extensionCall(n)
	}
	return true
}

func (r termReader) literal(value cedar.Value) {
	switch v := value.(type) {
	case cedar.String:
		r.mentions.literals = append(r.mentions.literals, string(v))
	case cedar.EntityUID:
		r.mentions.literals = append(r.mentions.literals, string(v.ID))
		if v.Type == toolType {
			r.term.reads |= theTool
			r.mentions.Tools = append(r.mentions.Tools, string(v.ID))
		}
		if v.Type == serverType {
			r.mentions.Servers = append(r.mentions.Servers, string(v.ID))
		}
		if v.Type == backendType && r.set.backendParents {
			r.mentions.Backends = append(r.mentions.Backends, string(v.ID))
		}
	}
}

// attribute reports whether the attribute is one of a variable's.
func (r termReader) attribute(n ast.StrOpNode) bool {
	variable, name := variableOf(n.Arg), string(n.Value)
	isClaim, isArgument := strings.HasPrefix(name, ClaimPrefix), strings.HasPrefix(name, ArgumentPrefix)
	switch {
	case variable == "":
		// A declared entity may lead to the tool of the request.
		if _, ofEntity := n.Arg.(ast.NodeValue); ofEntity {
			r.term.reads |= theTool
		}
		// Any expression may give the tool or the context, which have the arguments.
		if isArgument {
			r.term.reads |= theArguments
			r.term.arguments = append(r.term.arguments, name[len(ArgumentPrefix):])
		}
		return false
	case isClaim && (variable == Principal || variable == Context):
		r.term.reads |= theCaller
	case isArgument && (variable == Resource || variable == Context):
		r.term.reads |= theArguments
		r.term.arguments = append(r.term.arguments, name[len(ArgumentPrefix):])
		r.mentions.Arguments = append(r.mentions.Arguments, name[len(ArgumentPrefix):])
	case variable == Action && name == "operation":
	case variable == Resource && slices.Contains([]string{"operation", "feature", "uri", "type"}, name):
		// These are the same for every tool. Only other kinds of resource have the last two.
	case variable == Resource && slices.Contains(ToolAttributes, name):
		r.term.reads |= theTool
	default:
		r.mentions.Unknown = append(r.mentions.Unknown, Attribute{variable, name})
	}
	return true
}

// typeTest reports whether it is a variable whose type is tested. That type is the same in every tool call.
func (r termReader) typeTest(n ast.NodeTypeIs) bool {
	variable := variableOf(n.Left)
	if (variable == Principal || variable == Resource) && !r.set.canBe(variable, cedar.EntityUID{Type: n.EntityType}, false) {
		r.mentions.Impossible = append(r.mentions.Impossible, Comparison{Variable: variable, Type: string(n.EntityType)})
	}
	return variable != ""
}

func (r termReader) equality(n ast.BinaryNode) bool {
	r.nameComparison(n.Left, n.Right)
	r.nameComparison(n.Right, n.Left)
	return r.comparison(n.Left, n.Right, false) || r.comparison(n.Right, n.Left, false)
}

// comparison reports whether left is a variable, and right an entity or a list of entities.
func (r termReader) comparison(left, right ast.IsNode, within bool) bool {
	variable := variableOf(left)
	uids, allEntities := literalsOf[cedar.EntityUID](right)
	if variable == "" || variable == Context || !allEntities {
		return false
	}
	for _, uid := range uids {
		r.term.work++
		r.literal(uid)
		switch {
		case !r.set.canBe(variable, uid, within):
			r.mentions.Impossible = append(r.mentions.Impossible, Comparison{variable, string(uid.Type), string(uid.ID), within})
		case variable == Principal:
			r.term.reads |= theCaller
			r.mentions.Groups = r.mentions.Groups || uid.Type != clientType
		case variable == Resource && r.set.backendParents && (uid.Type == backendType || r.set.entities.parents[uid]):
			r.term.reads |= theTool
		}
	}
	return true
}

func (r termReader) nameComparison(subject, other ast.IsNode) {
	if !isResourceName(subject) {
		return
	}
	names, _ := literalsOf[cedar.String](other)
	for _, name := range names {
		r.mentions.Tools = append(r.mentions.Tools, string(name))
	}
}

func (r termReader) like(n ast.NodeTypeLike) {
	quoted := string(n.Value.MarshalCedar())
	pattern := Pattern{Text: quoted[1 : len(quoted)-1], pattern: n.Value}
	if isResourceName(n.Arg) {
		r.term.patternBytes += len(quoted)
		r.mentions.Patterns = append(r.mentions.Patterns, pattern)
	} else {
		r.term.work += len(quoted) * MaxLiteralBytes / bytesPerStep
	}
	if mayBeName(n.Arg) && !slices.ContainsFunc(r.set.patterns, func(p Pattern) bool { return p.Text == pattern.Text }) {
		r.set.patterns = append(r.set.patterns, pattern)
	}
}

func (r termReader) extensionCall(n ast.NodeTypeExtensionCall) {
	if slices.ContainsFunc(n.Args, mayBeName) {
		r.set.parsesNames = true
	}
}

// variableOf returns the name of a variable, or "" for any other node.
func variableOf(node ast.IsNode) string {
	variable, _ := node.(ast.NodeTypeVariable)
	return string(variable.Name)
}

func isResourceName(node ast.IsNode) bool {
	access, ok := node.(ast.NodeTypeAccess)
	return ok && access.Value == "name" && variableOf(access.Arg) == Resource
}

// mayBeName reports whether an expression reads an attribute called name, of anything.
func mayBeName(node ast.IsNode) bool {
	found := false
	ast.Inspect(ast.NewNode(node), func(part ast.IsNode) bool {
		access, ok := part.(ast.NodeTypeAccess)
		found = found || ok && access.Value == "name"
		return !found
	})
	return found
}

// literalsOf returns the literals of one type in a node that is a literal or a list,
// and whether the node has nothing else.
func literalsOf[T cedar.Value](node ast.IsNode) (found []T, all bool) {
	var values []cedar.Value
	switch n := node.(type) {
	case ast.NodeValue:
		values = []cedar.Value{n.Value}
		if set, ok := n.Value.(cedar.Set); ok {
			values = set.Slice()
			slices.SortFunc(values, func(a, b cedar.Value) int { return strings.Compare(a.String(), b.String()) })
		}
	case ast.NodeTypeSet:
		for _, item := range n.Elements {
			literal, _ := item.(ast.NodeValue)
			values = append(values, literal.Value)
		}
	default:
		return nil, false
	}
	for _, value := range values {
		if typed, ok := value.(T); ok {
			found = append(found, typed)
		}
	}
	return found, len(found) == len(values)
}
