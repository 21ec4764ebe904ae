package tooldiff

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// A field is a place in an object.
type field struct {
	// keys lead to it. An item of a list has its name among them, or else its position.
	keys []string
	// path writes the keys, as in spec.env[HOME].value.
	path string
	// listed is the field in the table of ToolHive's fields, and defaults in its CRD. Each may be nil.
	listed, defaults *crd.Fields
	// isLiteral is set within a value that ToolHive passes on, where even a null or an empty list counts.
	isLiteral bool
}

var (
	literalKeys = []string{"arguments", "defaultResults", "default", "parameters", "schema", "podTemplateSpec"}
	// unorderedKeys are those of the lists whose order means nothing.
	unorderedKeys = []string{
		"compositeToolRefs", "dependsOn", "eventTypes", "excludeEventTypes", "filter", "passthroughHeaders", "required", "scopes", "tools", "toolsFilter",
	}
	// namingKeys are those by which an item of a list is known.
	namingKeys = []string{"name", "id", "workload", "headerName"}
)

func (f field) child(key string) field {
	child := f.item(key)
	if key != "" && text.IsWord(key) {
		child.path = strings.TrimPrefix(f.path+"."+text.Cut(key, 100), ".")
	}
	isFreeForm := child.listed != nil && child.listed.Keys == nil
	child.isLiteral = f.isLiteral || isFreeForm && slices.Contains(literalKeys, key)
	return child
}

func (f field) item(name string) field {
	label := text.Quote(name)
	if name != "" && text.IsWord(name) {
		label = text.Cut(name, 100)
	}
	return field{
		keys: append(slices.Clip(f.keys), name), path: f.path + "[" + label + "]",
		listed: f.listed.Child(name), defaults: f.defaults.Child(name), isLiteral: f.isLiteral,
	}
}

// key returns the last of the keys, or "".
func (f field) key() string {
	if len(f.keys) == 0 {
		return ""
	}
	return f.keys[len(f.keys)-1]
}

// below returns the keys that follow a prefix, if the field is at or within it.
func (f field) below(prefix ...string) (rest []string, isWithin bool) {
	if len(f.keys) < len(prefix) || !slices.Equal(f.keys[:len(prefix)], prefix) {
		return nil, false
	}
	return f.keys[len(prefix):], true
}

func (f field) isWithin(prefix ...string) bool {
	_, isWithin := f.below(prefix...)
	return isWithin
}

// A fieldChange is one field with two values. Nil is a value that is absent.
type fieldChange struct {
	field
	before, after jsontext.Value
	// isReordered is set if the field is a list that has its items in another order.
	isReordered bool
}

// compareFields returns every field at or within a place that differs. Layout, the order
// of keys, and leaving out a default or an empty value are no difference.
func compareFields(at field, before, after jsontext.Value) []fieldChange {
	before = at.filled(before)
	after = at.filled(after)
	whole := []fieldChange{{field: at, before: before, after: after}}
	areBoth := func(kind jsontext.Kind) bool {
		return (before == nil || before.Kind() == kind) && (after == nil || after.Kind() == kind)
	}
	isOneSided := before == nil || after == nil
	var changes []fieldChange
	switch {
	case bytes.Equal(before, after):
		return nil
	case areBoth('{'):
		changes = compareMembers(at, before, after)
	case areBoth('['):
		changes = compareItems(at, before, after)
	case isOneSided || !at.isSameScalar(before, after):
		return whole
	}
	// An object that has defaults is a setting even if it is empty.
	if len(changes) == 0 && isOneSided && (at.isLiteral || hasDefaults(at.defaults)) {
		return whole
	}
	return changes
}

func (f field) filled(value jsontext.Value) jsontext.Value {
	switch {
	case len(value) > 0 && (value.Kind() != 'n' || f.isLiteral):
		return value
	case f.defaults != nil:
		return f.defaults.Default
	default:
		return nil
	}
}

func hasDefaults(f *crd.Fields) bool {
	if f == nil {
		return false
	}
	for _, child := range f.Keys {
		if child != nil && child.Default != nil {
			return true
		}
	}
	return false
}

// isSameScalar allows for the operator, which writes 60s back as 1m0s.
func (f field) isSameScalar(a, b jsontext.Value) bool {
	first, firstErr := time.ParseDuration(stringOf(a))
	second, secondErr := time.ParseDuration(stringOf(b))
	key := strings.ToLower(f.key())
	if isDuration := strings.HasSuffix(key, "period") || strings.HasSuffix(key, "timeout") || strings.HasSuffix(key, "skew"); isDuration && !f.isLiteral {
		if firstErr == nil && secondErr == nil {
			return first == second
		}
	}
	return bytes.Equal(canonical(a), canonical(b))
}

func canonical(value jsontext.Value) jsontext.Value {
	value = value.Clone()
	_ = value.Canonicalize(jsonutil.Lenient, jsontext.CanonicalizeRawInts(false)) // It was read as JSON.
	return value
}

func compareMembers(at field, before, after jsontext.Value) []fieldChange {
	was, _ := objectOf(before)
	now, _ := objectOf(after)
	var changes []fieldChange
	for _, key := range keysOf(was, now) {
		if !bytes.Equal(was[key], now[key]) {
			changes = append(changes, compareFields(at.child(key), was[key], now[key])...)
		}
	}
	return changes
}

// compareItems matches objects by their names, or else by position. Any other list is one value.
func compareItems(at field, before, after jsontext.Value) []fieldChange {
	was, now := elementsOf(before), elementsOf(after)
	if !all(slices.Concat(was, now), func(item jsontext.Value) bool { return item.Kind() == '{' }) {
		if bytes.Equal(at.canonicalList(was), at.canonicalList(now)) {
			return nil
		}
		return []fieldChange{{field: at, before: before, after: after}}
	}
	wasNames, wasNamed := nameItems(was)
	nowNames, nowNamed := nameItems(now)
	var changes []fieldChange
	for _, name := range keysOf(wasNamed, nowNamed) {
		if wasNamed[name] == nil || nowNamed[name] == nil {
			changes = append(changes, fieldChange{field: at.item(name), before: wasNamed[name], after: nowNamed[name]})
		} else {
			changes = append(changes, compareFields(at.item(name), wasNamed[name], nowNamed[name])...)
		}
	}
	wasNames = slices.DeleteFunc(wasNames, func(name string) bool { return nowNamed[name] == nil })
	nowNames = slices.DeleteFunc(nowNames, func(name string) bool { return wasNamed[name] == nil })
	if !at.isUnordered() && !slices.Equal(wasNames, nowNames) {
		changes = append(changes, fieldChange{field: at, before: before, after: after, isReordered: true})
	}
	return changes
}

func (f field) isUnordered() bool { return !f.isLiteral && slices.Contains(unorderedKeys, f.key()) }

func (f field) canonicalList(items []jsontext.Value) jsontext.Value {
	items = canonicalAll(items)
	if f.isUnordered() {
		slices.SortFunc(items, func(a, b jsontext.Value) int { return bytes.Compare(a, b) })
	}
	return encode(items)
}

func canonicalAll(items []jsontext.Value) []jsontext.Value {
	return each.Map(items, canonical)
}

// nameItems gives each object of a list a name of its own: the one that it has, or else its position.
func nameItems(items []jsontext.Value) (names []string, byName object) {
	byName = make(object, len(items))
	repeats := map[string]int{}
	for i, item := range items {
		members, _ := objectOf(item)
		var own string
		for _, key := range namingKeys {
			if members[key].Kind() == '"' {
				own = cmp.Or(own, stringOf(members[key]))
			}
		}
		own = cmp.Or(own, strconv.Itoa(i))
		name := own
		for byName[name] != nil {
			repeats[own]++
			name = own + " #" + strconv.Itoa(repeats[own]+1)
		}
		names = append(names, name)
		byName[name] = item
	}
	return names, byName
}
