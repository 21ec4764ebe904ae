package crd

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxUnknownKeys bounds each list of keys in an Account.
const maxUnknownKeys = 10_000

// An Account says which fields of some objects the rules do not cover. The zero value is of no object.
type Account struct {
	// Unknown are the keys that ToolHive will ignore: the installed CRD lacks them or,
	// where there is none, the table does. Only the kinds that shape tools have them.
	Unknown []UnknownKey
	// Unlisted are the other keys that the table lacks.
	Unlisted []UnknownKey
	// Later are the keys that came after CompleteUpTo, where no CRD tells whether they
	// are read. Only the kinds that shape tools have them.
	Later []UnknownKey

	notChecked []*Part
	// The rest is the state of the walk, which is kept to spare each object its allocations.
	dec   jsontext.Decoder
	input bytes.Buffer
	stack []toolhive.Segment
}

// An UnknownKey is a key that the table or a CRD does not account for.
type UnknownKey struct {
	Place toolhive.Place
	// Address is the path without list positions, which edits shift.
	Address string
	Value   jsontext.Value
	// Siblings are the keys that would be read in its place.
	Siblings map[string]*Fields
}

// Mark returns what the table says of a key of Account.Later.
func (k UnknownKey) Mark() Mark { return k.Siblings[k.Place.Path.Key].Mark }

// NotChecked returns the parts that the objects set, in the table's order.
func (a *Account) NotChecked() []*Part {
	return slices.DeleteFunc(Parts(), func(part *Part) bool { return !slices.Contains(a.notChecked, part) })
}

// Add accounts for an object's spec. Installed are the fields of its CRD, or nil if that is not at hand.
func (a *Account) Add(obj toolhive.Object, installed *Fields) {
	manifest := obj.Manifest()
	walk := specWalk{Account: a, object: toolhive.RefTo(obj), hasCRD: installed != nil}
	stored := len(a.Unknown)
	walk.read(manifest.Spec(), installed)
	if len(manifest.Applied) == 0 || bytes.Equal(manifest.Applied, manifest.Spec()) {
		return
	}
	// What was applied still has the keys that the API server pruned. The rest of it may be out of date.
	seen := map[string]bool{}
	for _, key := range a.Unknown[stored:] {
		seen[key.Place.Path.String()] = true
	}
	walk.Account = &Account{}
	walk.read(manifest.Applied, installed)
	for _, key := range walk.Unknown {
		if !seen[key.Place.Path.String()] {
			a.Unknown = append(a.Unknown, key)
		}
	}
}

// A specWalk reads one spec beside the table and the CRD.
type specWalk struct {
	*Account
	object toolhive.Ref
	hasCRD bool
	spec   []byte
}

func (w *specWalk) read(spec []byte, installed *Fields) {
	w.spec = spec
	w.input = *bytes.NewBuffer(spec)
	w.dec.Reset(&w.input, jsonutil.Lenient)
	w.stack = append(w.stack[:0], toolhive.SpecPath.Segment)
	_ = w.value(ModelledFields(w.object.Kind), installed) // Decode has seen that it is JSON, or that there is none.
}

func (w *specWalk) value(listed, installed *Fields) error {
	switch kind := w.dec.PeekKind(); {
	case listed.allowsAnything() && installed.allowsAnything():
		return w.dec.SkipValue()
	case kind == jsontext.KindBeginObject:
		return jsonutil.EachMember(&w.dec, func(key string) error {
			return w.child(toolhive.Segment{Key: key, Index: -1}, listed, installed)
		})
	case kind == jsontext.KindBeginArray:
		return jsonutil.EachItem(&w.dec, func(index int) error {
			return w.child(toolhive.Segment{Index: index}, listed, installed)
		})
	default:
		return w.dec.SkipValue()
	}
}

// child reads one member or item of the value that listedParent and installedParent describe.
func (w *specWalk) child(segment toolhive.Segment, listedParent, installedParent *Fields) error {
	w.stack = append(w.stack, segment)
	defer func() { w.stack = w.stack[:len(w.stack)-1] }()
	listed, inTable := listedParent.child(segment.Key)
	installed, inCRD := installedParent.child(segment.Key)
	judgesKeys := w.object.Kind.ShapesTools()
	switch {
	case segment.Index >= 0:
		return w.value(listed, installed)
	case judgesKeys && !inCRD:
		return w.record(&w.Unknown, installedParent, nil)
	case judgesKeys && !inTable && !w.hasCRD:
		return w.record(&w.Unknown, listedParent, nil)
	case !inTable:
		return w.record(&w.Unlisted, listedParent, installed)
	case listed == nil:
		return w.value(nil, installed)
	}
	if judgesKeys && listed.Mark.Since != "" && !w.hasCRD {
		w.add(&w.Later, listedParent, nil)
	}
	if listed.Mark.NotChecked == nil {
		return w.value(listed, installed)
	}
	return w.valueOfPart(listed, installed)
}

// valueOfPart reads a field that no rule covers. It adds the field's part to notChecked, unless the value is empty or the CRD's default.
func (w *specWalk) valueOfPart(listed, installed *Fields) error {
	start := w.dec.InputOffset()
	if err := w.value(listed, installed); err != nil {
		return err
	}
	value := jsontext.Value(bytes.TrimLeft(w.spec[start:w.dec.InputOffset()], ": \t\r\n"))
	if part := listed.Mark.NotChecked; !isEmpty(value) && !installed.isDefault(value) && !slices.Contains(w.notChecked, part) {
		w.notChecked = append(w.notChecked, part)
	}
	return nil
}

// record reads the value of the current key, and adds the key to a list unless the CRD has filled it in.
func (w *specWalk) record(list *[]UnknownKey, parent, installed *Fields) error {
	value, err := w.dec.ReadValue()
	if err == nil && !installed.isDefault(value) {
		w.add(list, parent, value.Clone())
	}
	return err
}

func (w *specWalk) add(list *[]UnknownKey, parent *Fields, value jsontext.Value) {
	if len(*list) >= maxUnknownKeys {
		return
	}
	var path *toolhive.Path
	keys := make([]string, len(w.stack))
	for i, segment := range w.stack {
		path = path.Then(segment)
		keys[i] = segment.Key
	}
	*list = append(*list, UnknownKey{toolhive.Place{Object: w.object, Path: path}, strings.Join(keys, "/"), value, parent.Keys})
}

// isEmpty reports whether ToolHive takes a value for none. An empty object is not one: it gets its defaults.
func isEmpty(value jsontext.Value) bool {
	switch string(value) {
	case "null", "false", "0", `""`, "[]":
		return true
	default:
		return false
	}
}
