package finding

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Draft is a copy of an object's spec that edits can be applied to.
// A spec may hold any JSON, so its values have no more exact type than any.
type Draft struct {
	object toolhive.Object
	// root holds the spec under the key "spec", where every path starts.
	root any
}

// NewDraft returns a draft of an object's spec.
func NewDraft(obj toolhive.Object) *Draft {
	return &Draft{object: obj, root: map[string]any{"spec": parse(obj.Manifest().Spec())}}
}

// parse returns nil for what is not JSON, such as an absent spec.
func parse(data []byte) (parsed any) {
	if kjson.Unmarshal(data, &parsed) != nil {
		return nil
	}
	return parsed
}

// Object returns the object with the draft as its spec.
func (d *Draft) Object() toolhive.Object {
	return toolhive.WithSpec(d.object, d.Value(toolhive.SpecPath))
}

// Value returns the JSON at a path, which is null if there is nothing.
func (d *Draft) Value(path *toolhive.Path) jsontext.Value { return toJSON(d.get(path)) }

// Apply makes the edits that are for the draft's object. To make one twice changes nothing.
func (d *Draft) Apply(edits ...Edit) {
	for _, edit := range edits {
		if edit.Place.Object != toolhive.RefTo(d.object) {
			continue
		}
		path := edit.Place.Path
		switch edit.Op {
		case OpSet:
			d.put(path, parse(edit.Value))
		case OpAppend:
			list, _ := d.get(path).([]any)
			if !d.shows(edit) {
				d.put(path, append(list, parse(edit.Value)))
			}
		case OpRemove:
			d.remove(path)
		case OpMove:
			moved := d.get(path)
			if moved == nil {
				moved = parse(edit.Value)
			}
			d.remove(path)
			if moved != nil {
				d.put(edit.To, moved)
			}
		}
	}
}

// Shows reports whether the draft is as a fix would leave it.
func (d *Draft) Shows(fix Fix) bool {
	return !slices.ContainsFunc(fix.Edits, func(edit Edit) bool { return !d.shows(edit) })
}

func (d *Draft) shows(edit Edit) bool {
	if edit.Place.Object != toolhive.RefTo(d.object) {
		return false
	}
	current := d.get(edit.Place.Path)
	wanted := parse(edit.Value)
	switch edit.Op {
	case OpSet:
		return reflect.DeepEqual(current, wanted)
	case OpAppend:
		list, _ := current.([]any)
		return slices.ContainsFunc(list, func(item any) bool { return reflect.DeepEqual(item, wanted) })
	case OpMove:
		return current == nil && d.get(edit.To) != nil
	default:
		return current == nil
	}
}

func (d *Draft) get(path *toolhive.Path) any {
	at := d.root
	for _, s := range path.Segments() {
		at = child(at, s)
	}
	return at
}

func child(parent any, s toolhive.Segment) any {
	if mapping, ok := parent.(map[string]any); ok && s.Index < 0 {
		return mapping[s.Key]
	}
	if list, ok := parent.([]any); ok && s.Index >= 0 && s.Index < len(list) {
		return list[s.Index]
	}
	return nil
}

// put writes a value, making mappings on the way. It makes no list items.
func (d *Draft) put(path *toolhive.Path, value any) {
	parent := d.get(path.Parent())
	if path.Index >= 0 {
		if list, ok := parent.([]any); ok && path.Index < len(list) {
			list[path.Index] = value
		}
		return
	}
	mapping, ok := parent.(map[string]any)
	if !ok {
		mapping = map[string]any{}
		d.put(path.Parent(), mapping)
	}
	mapping[path.Key] = value
}

func (d *Draft) remove(path *toolhive.Path) {
	if mapping, ok := d.get(path.Parent()).(map[string]any); ok {
		delete(mapping, path.Key)
	}
}
