// Package yamledit changes fields of a YAML or JSON document by changing as little
// of its text as it can. An encoder would not do: it rewrites blank lines, indentation
// and long strings all over the document.
package yamledit

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// The errors are clauses that say why an edit was not made.
var (
	errLayout   = errors.New("the YAML there has a form that cannot be edited safely")
	errShared   = errors.New("the edit would change more than that field, as it does through a YAML anchor")
	errComments = errors.New("the edit would lose a comment")
)

// Apply makes edits to one document. Their paths start at its top. It reads the result
// back, and returns an error unless exactly those fields changed and every comment is there.
func Apply(text []byte, edits ...finding.Edit) ([]byte, error) {
	original, err := parse(string(text))
	if err != nil {
		return nil, err
	}
	expected, err := original.draft()
	if err != nil {
		return nil, err
	}
	d := original
	for _, edit := range edits {
		d, err = d.apply(edit, expected)
		if err != nil {
			return nil, err
		}
		expected.Apply(inDraft(edit))
	}
	actual, err := d.draft()
	if err != nil {
		return nil, err
	}
	isOther := !bytes.Equal(actual.Value(toolhive.SpecPath), expected.Value(toolhive.SpecPath))
	switch {
	case isOther && slices.ContainsFunc(edits, original.reachesAlias):
		return nil, errShared
	case isOther:
		return nil, errLayout
	case slices.ContainsFunc(comments(original.root), func(comment string) bool { return !strings.Contains(d.parsed, comment) }):
		return nil, errComments
	default:
		return []byte(d.text), nil
	}
}

// draft returns the document as kubectl reads it, held as the spec of a nameless object.
func (d *document) draft() (*finding.Draft, error) {
	data, err := yaml.YAMLToJSON([]byte(d.parsed))
	if err != nil {
		return nil, errLayout
	}
	holder := &toolhive.VirtualMCPServer{}
	holder.Manifest().SetSpec(data)
	return finding.NewDraft(holder), nil
}

// inDraft returns an edit as it applies to the result of draft.
func inDraft(edit finding.Edit) finding.Edit {
	edit.Place = toolhive.Place{Path: belowSpec(edit.Place.Path)}
	edit.To = belowSpec(edit.To)
	return edit
}

func belowSpec(path *toolhive.Path) *toolhive.Path {
	if path == nil {
		return toolhive.SpecPath
	}
	return belowSpec(path.Parent()).Then(path.Segment)
}

// reachesAlias reports whether an edit's field is at or below an anchor that an alias repeats.
func (d *document) reachesAlias(edit finding.Edit) bool {
	at, _ := d.find(edit.Place.Path)
	for node := range d.parents {
		for above := at.value; node.Alias != nil && above != nil; above = d.parents[above] {
			if above == node.Alias || above == node {
				return true
			}
		}
	}
	return false
}

// apply returns the document after one edit. Current is what the document holds
// before it. To make an edit twice changes nothing.
func (d *document) apply(edit finding.Edit, current *finding.Draft) (*document, error) {
	if current.Shows(finding.Fix{Edits: []finding.Edit{inDraft(edit)}}) {
		return d, nil
	}
	path := edit.Place.Path
	at, missing := d.find(path)
	switch {
	case edit.Op == finding.OpSet:
		return d.set(path, edit.Value)
	case edit.Op == finding.OpAppend && len(missing) == 0 && at.value.Kind == yamlv3.SequenceNode:
		return d.appendItem(at.value, edit.Value)
	case edit.Op == finding.OpAppend:
		// The list is absent, null or an alias, so it is written out whole.
		current.Apply(inDraft(edit))
		if len(missing) == 0 && at.value.Alias != nil {
			return d.set(path, current.Value(belowSpec(path)))
		}
		return d.set(path, slices.Concat(jsontext.Value("["), edit.Value, jsontext.Value("]")))
	case len(missing) > 0:
		return nil, errLayout
	case edit.Op == finding.OpRemove:
		return d.remove(at)
	case path.Parent().Equal(edit.To.Parent()):
		return d.rename(at, edit.To.Key)
	}
	moved, err := d.set(edit.To, current.Value(belowSpec(path)))
	if err != nil {
		return nil, err
	}
	at, _ = moved.find(path)
	return moved.remove(at)
}

// An entry is a value, and where it hangs. In a list, the key is the item itself.
type entry struct{ parent, key, value *yamlv3.Node }

// find follows a path as far as it goes, and returns the segments that are left.
func (d *document) find(path *toolhive.Path) (at entry, missing []toolhive.Segment) {
	at = entry{value: d.root}
	segments := path.Segments()
	for i, segment := range segments {
		key, value := Child(at.value, segment)
		if value == nil {
			return at, segments[i:]
		}
		at = entry{d.parents[value], key, value}
	}
	return at, nil
}

// Child takes one step down, through aliases and merge keys. A list item is its own key.
// It returns nil if there is nothing there.
func Child(node *yamlv3.Node, step toolhive.Segment) (key, value *yamlv3.Node) {
	return child(node, step, map[*yamlv3.Node]bool{})
}

func child(node *yamlv3.Node, step toolhive.Segment, seen map[*yamlv3.Node]bool) (key, value *yamlv3.Node) {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind == yamlv3.SequenceNode && step.Index >= 0 && step.Index < len(node.Content) {
		return node.Content[step.Index], node.Content[step.Index]
	}
	if node.Kind != yamlv3.MappingNode || step.Index >= 0 || seen[node] {
		return nil, nil
	}
	seen[node] = true
	// Of two equal keys, the last counts.
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Tag != "!!merge" {
			if key.Value == step.Key {
				return key, value
			}
			continue
		}
		merged := []*yamlv3.Node{value}
		if value.Kind == yamlv3.SequenceNode {
			merged = value.Content
		}
		for _, from := range merged {
			if key, value := child(from, step, seen); value != nil {
				return key, value
			}
		}
	}
	return nil, nil
}

// comments returns each line of every comment at or below a node.
func comments(node *yamlv3.Node) []string {
	var lines []string
	for line := range strings.Lines(node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	for _, inner := range node.Content {
		lines = append(lines, comments(inner)...)
	}
	return lines
}
