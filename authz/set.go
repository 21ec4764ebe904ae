package authz

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	cedarast "github.com/cedar-policy/cedar-go/ast"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Source is Cedar's configuration, as the operator hands it to a vMCP.
type Source struct {
	// Texts are the policy strings.
	Texts []string
	// Entities is JSON, or empty.
	Entities string
	toolhive.ClaimNames
	// backendParents is set if each backend's tools are in Backend::"<name>".
	backendParents bool
}

// mayNameBackends is false if it makes no difference whether tools are in their backends.
func (s *Source) mayNameBackends() bool {
	names := func(text string) bool { return strings.Contains(text, string(backendType)) }
	return names(s.Entities) || slices.ContainsFunc(s.Texts, names)
}

// GroupType returns the entity type of a caller's groups and roles.
func (s *Source) GroupType() string { return cmp.Or(s.GroupEntityType, "THVGroup") }

// A Set is a parsed Source. It is never modified.
type Set struct {
	Source
	// OverLimit names the limit that kept the source from being parsed, if one did.
	OverLimit string
	// Faults are the reasons for which ToolHive would refuse the source.
	Faults []Fault
	// Statements has one for each of Texts that parses.
	Statements []*Policy

	// fileSum is the SHA-256 of the ConfigMap's value that it was read from, if there is one.
	fileSum  [sha256.Size]byte
	entities entities
	// terms holds the comparisons that the policies are made of, by their text.
	terms map[string]*term
	// entityStrings are all those in the declared entities, with which a tool's name could be compared.
	entityStrings map[string]bool
	// patterns are those that a tool's name is matched with.
	patterns []Pattern
	// parsesNames is set if a tool's name may be read as a number, a date or an address.
	parsesNames bool
	// named holds the tools that the policies name, and statements their canonical forms.
	named, statements map[string]bool
}

// A Part is what a Fault is in.
type Part int

// The parts.
const (
	// Statement is the policy string at Fault.Position.
	Statement Part = iota
	// EmptyList is a list that has no policy.
	EmptyList
	Entities
	GroupType
	// File is the document in a ConfigMap.
	File
	// WrongType is a value in the config of an MCPAuthzConfig.
	WrongType
)

// A Fault is a reason for which ToolHive would refuse a Source.
type Fault struct {
	Part     Part
	Position int
	// Problem may hold text from the source, which is not escaped.
	Problem string
}

// A Policy is the first statement of a policy string, which is all that ToolHive reads.
type Policy struct {
	// Position is that of its string.
	Position int
	Forbids  bool
	// Text is the statement as it was written. Canonical is the same on one line, without
	// comments and annotations, and with its lists in order.
	Text, Canonical string
	// Dropped is what follows it in its string.
	Dropped []Dropped
	Mentions

	tree      *ast.Policy
	condition *condition
	// onlyTool is set if its scope has just one tool.
	onlyTool string
}

// Dropped is text that follows the first statement of a policy string.
type Dropped struct {
	Text string
	// Canonical is as in Policy. It is empty if Text is not a statement.
	Canonical string
	// FirstWord is the effect of a statement, and otherwise the word with which Text starts.
	FirstWord string

	tree *ast.Policy
}

func sizeOf(source Source) int {
	size := len(source.Entities) + len(source.GroupClaimName) + len(source.RoleClaimName) + len(source.GroupEntityType)
	for _, policy := range source.Texts {
		size += len(policy) + 1
	}
	return size
}

// Parse reads a source as ToolHive would.
func Parse(source Source) *Set {
	s := &Set{Source: source, terms: map[string]*term{}, entityStrings: map[string]bool{}, named: map[string]bool{}, statements: map[string]bool{}}
	statements, overLimit := s.scanAll()
	if overLimit != "" {
		return &Set{Source: source, OverLimit: overLimit}
	}
	if len(source.Texts) == 0 {
		s.Faults = append(s.Faults, Fault{Part: EmptyList})
	}
	if !isEntityType(source.GroupType()) {
		s.Faults = append(s.Faults, Fault{Part: GroupType})
	}
	if err := s.entities.decode(source.Entities); err != nil {
		s.Faults = append(s.Faults, Fault{Part: Entities, Problem: err.Error()})
	}
	for position, policy := range source.Texts {
		tree, err := parseStatement(policy)
		if err != nil {
			s.Faults = append(s.Faults, Fault{Part: Statement, Position: position, Problem: err.Error()})
			continue
		}
		s.addPolicy(position, tree, statements[position])
	}
	return s
}

// scanAll splits each policy string into statements, unless the source is over a limit.
func (s *Set) scanAll() (statements [][]statementText, overLimit string) {
	if sizeOf(s.Source) > MaxBytes {
		return nil, limitOfSize
	}
	count := 0
	for _, policy := range s.Texts {
		parts, exceeded := scan(policy)
		count += max(len(parts), 1)
		if exceeded != "" || count > MaxPolicies {
			return nil, cmp.Or(exceeded, fmt.Sprintf("%d statements", MaxPolicies))
		}
		statements = append(statements, parts)
	}
	_, overLimit = scan(s.GroupEntityType)
	return statements, cmp.Or(overLimit, scanJSON(s.Entities, s.entityStrings))
}

// isEntityType reports whether ToolHive accepts a name for the type of groups.
func isEntityType(name string) bool {
	_, err := parseStatement("forbid(principal in " + name + `::"g", action, resource);`)
	return err == nil && !strings.Contains(name, "::")
}

// parseStatement reads the first statement of a string, and puts its lists in order.
func parseStatement(policy string) (*ast.Policy, error) {
	var parsed cedarast.Policy
	if err := parsed.UnmarshalCedar([]byte(policy)); err != nil {
		return nil, err
	}
	tree := (*ast.Policy)(&parsed)
	tree.Annotations = nil
	if actions, ok := tree.Action.(ast.ScopeTypeInSet); ok {
		slices.SortFunc(actions.Entities, func(a, b cedar.EntityUID) int { return cmp.Compare(a.String(), b.String()) })
	}
	for _, c := range tree.Conditions {
		ast.Inspect(ast.NewNode(c.Body), sortLiterals)
	}
	return tree, nil
}

// sortLiterals puts the literals of a list in order.
func sortLiterals(node ast.IsNode) bool {
	textOf := func(item ast.IsNode) string {
		literal, ok := item.(ast.NodeValue)
		if !ok {
			return ""
		}
		return literal.Value.String()
	}
	if list, ok := node.(ast.NodeTypeSet); ok {
		slices.SortStableFunc(list.Elements, func(a, b ast.IsNode) int { return cmp.Compare(textOf(a), textOf(b)) })
	}
	return true
}

// oneLine undoes Cedar's layout. It leaves quoted strings as they are, in which Cedar escapes line breaks.
var oneLine = strings.NewReplacer(" (\n    ", "(", "\n)", ")", "\n    ", " ", "\n", " ")

func canonical(tree *ast.Policy) string {
	written := oneLine.Replace(string((*cedarast.Policy)(tree).MarshalCedar()))
	effect, rest, _ := strings.Cut(written, "(")
	// Cedar puts a scope that allows everything on one line, with spaces inside its brackets.
	if conditions, open := strings.CutPrefix(rest, " principal, action, resource )"); open {
		rest = "principal, action, resource)" + conditions
	}
	return strings.TrimSpace(effect) + "(" + rest
}

func (s *Set) addPolicy(position int, tree *ast.Policy, statements []statementText) {
	p := &Policy{Position: position, Forbids: tree.Effect == ast.EffectForbid, Text: statements[0].text, Canonical: canonical(tree)}
	p.tree = tree
	p.condition = s.compile(eval.PolicyToNode(tree).AsIsNode(), &p.Mentions)
	if scope, ok := tree.Resource.(ast.ScopeTypeEq); ok && scope.Entity.Type == toolType {
		p.onlyTool = string(scope.Entity.ID)
	}
	for _, statement := range statements[1:] {
		dropped := Dropped{Text: statement.text, FirstWord: statement.firstWord}
		if further, err := parseStatement(statement.text); err == nil {
			dropped.tree = further
			dropped.Canonical = canonical(further)
			dropped.FirstWord, _, _ = strings.Cut(dropped.Canonical, "(")
		}
		p.Dropped = append(p.Dropped, dropped)
	}
	for _, name := range p.Tools {
		s.named[name] = true
	}
	s.statements[p.Canonical] = true
	s.Statements = append(s.Statements, p)
}

// Names reports whether some policy has a tool's name in full.
func (s *Set) Names(tool string) bool { return s.named[tool] }

// HasPatterns reports whether some policy may match a tool's name with a pattern.
func (s *Set) HasPatterns() bool { return len(s.patterns) > 0 }

// IsStatement reports whether a string is one Cedar statement, within our limits.
func IsStatement(policy string) bool {
	statements, _ := scan(policy)
	if len(statements) != 1 {
		return false
	}
	_, err := parseStatement(policy)
	return err == nil
}

// Quote returns a string as Cedar writes it.
func Quote(s string) string { return string(cedar.String(s).MarshalCedar()) }

// SameText reports whether two sets were read from the very same text.
func (s *Set) SameText(other *Set) bool {
	return s.fileSum == other.fileSum && slices.Equal(s.Texts, other.Texts) && s.Entities == other.Entities && s.ClaimNames == other.ClaimNames
}

// Covers reports whether a dropped statement would change nothing, because a policy says the same or more.
func (s *Set) Covers(d Dropped) bool {
	if d.tree == nil {
		return false
	}
	covers := func(p *Policy) bool {
		return p.tree.Effect == d.tree.Effect && len(p.tree.Conditions) == 0 &&
			coversScope(p.tree.Principal, d.tree.Principal) && coversScope(p.tree.Action, d.tree.Action) && coversScope(p.tree.Resource, d.tree.Resource)
	}
	return s.statements[d.Canonical] || slices.ContainsFunc(s.Statements, covers)
}

func coversScope(wide, narrow ast.IsScopeNode) bool {
	_, isAll := wide.(ast.ScopeTypeAll)
	return isAll || reflect.DeepEqual(wide, narrow)
}

// ReadsCaller reports whether some policy depends on who is calling.
func (s *Set) ReadsCaller() bool { return s.reads(theCaller) }

func (s *Set) reads(input inputs) bool {
	for _, t := range s.terms {
		if t.reads&input != 0 {
			return true
		}
	}
	return false
}

// Has reports whether a statement, in the form of Policy.Canonical, is among the policies.
func (s *Set) Has(statement string) bool { return s.statements[statement] }
