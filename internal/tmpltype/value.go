package tmpltype

import (
	"reflect"
	"slices"
)

// A value is what one run knows of one value. It learns more as the run makes choices.
type value struct {
	Variant
	// parent and key say where in the data it was read. A computed value has no parent.
	parent *value
	key    string
	// firstField starts the list of the keys that have been read from it, which nextField continues.
	firstField, nextField *value
	// text is the form of a String that the template has built.
	text Text
	// decided is set once the run has chosen whether the value counts as true.
	decided, truthy bool
	// positive is set for a number that is known to be above zero.
	positive bool
	// byte is set for an Int that is a uint8, as indexing a string gives.
	byte bool
	// untracked is set if the run cannot tell which tests of it really pass.
	untracked bool
	// indexed is set for a List once index has read from it.
	indexed bool
	// compared is set once the run has chosen the result of some comparison with it.
	compared bool
	// differsFrom holds constants that the run has chosen it not to equal.
	differsFrom []any
}

// itemKey stands for any position of a list in a path.
const itemKey = "[]"

// path returns the keys that lead to the value from the root of the data, or nil.
func (v *value) path() []string {
	var keys []string
	for ; v.parent != nil; v = v.parent {
		keys = append(keys, v.key)
	}
	slices.Reverse(keys)
	return keys
}

func (v *value) isNil() bool { return v.Kind == Missing || v.Kind == Null }

// newValue takes values from a block that the next run uses again. A value of its own for
// each would take a template with many branches past a review's bound on allocation.
func (r *run) newValue(variant Variant) *value {
	if len(r.values) == cap(r.values) {
		r.values = make([]value, 0, 2*cap(r.values)+8)
	}
	r.values = append(r.values, value{Variant: variant})
	return &r.values[len(r.values)-1]
}

func (r *run) ofKind(kind Kind) *value { return r.newValue(Variant{Kind: kind}) }

func (r *run) constant(c any) *value { return r.newValue(Of(c)) }

// pick chooses one variant of a type, for the value under a key of parent.
func (r *run) pick(t Type, parent *value, key string) *value {
	var variant Variant
	if len(t) > 0 {
		variant = t[r.choose(len(t))]
	}
	r.unlikely = r.unlikely || variant.Unlikely
	v := r.newValue(variant)
	v.parent = parent
	v.key = key
	return v
}

// field returns the value under a key of a Map or an Any: the same one at each read.
func (r *run) field(m *value, key string) *value {
	for v := m.firstField; v != nil; v = v.nextField {
		r.spend(1)
		if v.key == key {
			return v
		}
	}
	var t Type
	switch {
	case m.decided && !m.truthy && m.Kind == Map:
		t = Absent
	case m.Field != nil:
		t = m.Field(key)
	}
	v := r.pick(t, m, key)
	if m.Kind == Map && v.Kind != Missing && v.Kind != Any {
		m.Size = NotEmpty
	}
	v.nextField = m.firstField
	m.firstField = v
	return v
}

// item returns some item of a List.
func (r *run) item(list *value) *value {
	var t Type
	if list.Items != nil {
		t = list.Items()
	}
	return r.pick(t, list, itemKey)
}

// isTrue reports whether the value counts as true in an if. It chooses if that is not known.
func (r *run) isTrue(v *value) bool {
	switch {
	case v.isNil():
		return false
	case v.Constant != nil:
		return !reflect.ValueOf(v.Constant).IsZero()
	case v.decided:
		return v.truthy
	case v.Size != AnySize:
		return v.Size == NotEmpty
	case v.positive || v.text.neverEmpty():
		return true
	}
	zero := [...]any{Bool: false, Int: 0, Float: 0.0, String: "", Map: nil}[v.Kind]
	r.unlikely = r.unlikely || v.untracked
	v.decided = true
	v.truthy = slices.Contains(v.differsFrom, zero) || r.either()
	switch {
	case !v.truthy && v.Kind != Float: // A false float64 may be -0, which prints otherwise than 0.
		v.Constant = zero
	case v.truthy && v.Kind == Bool:
		v.Constant = true
	}
	return v.truthy
}
