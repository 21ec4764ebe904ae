package tooldiff

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

type schema = map[string]any

// A schemaMaker draws from so few limits that samples tell any two of its schemas apart.
type schemaMaker struct {
	*rand.Rand
	definitions schema
}

func oneOf[T any](m schemaMaker, options ...T) T { return options[m.IntN(len(options))] }

func (m schemaMaker) sometimes(s schema, keyword string, values ...any) {
	if m.IntN(3) == 0 {
		s[keyword] = oneOf(m, values...)
	}
}

func (m schemaMaker) scalar() schema {
	s := schema{"type": oneOf(m, "string", "integer", "number", "boolean", "null")}
	switch s["type"] {
	case "string":
		m.sometimes(s, "minLength", 0, 1, 2)
		m.sometimes(s, "maxLength", 2, 3)
		if m.IntN(3) == 0 {
			return schema{"type": "string", "enum": oneOf(m, []any{"a"}, []any{"a", "ab"}, []any{"ab", "abc"})}
		}
	case "integer", "number":
		m.sometimes(s, oneOf(m, "minimum", "exclusiveMinimum"), 0, 1)
		m.sometimes(s, oneOf(m, "maximum", "exclusiveMaximum"), 4, 5)
	}
	return s
}

func (m schemaMaker) any() schema {
	switch m.IntN(5) {
	case 0:
		s := schema{"type": "array", "items": m.scalar()}
		m.sometimes(s, "maxItems", 1, 2)
		return s
	case 1:
		s := schema{"type": "object", "properties": schema{"b": m.scalar()}}
		m.sometimes(s, "required", []string{"b"})
		m.sometimes(s, "additionalProperties", false)
		return s
	default:
		return m.scalar()
	}
}

// edit returns a schema that has much in common with s, and may be wider, narrower, both or neither.
func (m schemaMaker) edit(s schema) schema {
	s = maps.Clone(s)
	switch name, isPlain := s["type"].(string); m.IntN(9) {
	case 0:
		return schema{"anyOf": []schema{s, m.any()}}
	case 1:
		return schema{"allOf": []schema{s}}
	case 2:
		name := fmt.Sprint("d", len(m.definitions))
		m.definitions[name] = s
		return schema{"$ref": "#/$defs/" + name}
	case 3:
		if isPlain && name != "null" {
			s["type"] = []string{name, "null"}
		}
	case 4:
		if isPlain && name != "null" {
			return schema{"oneOf": []schema{s, {"type": "null"}}}
		}
	case 5:
		if keyword := oneOf(m, slices.Sorted(maps.Keys(s))...); len(s) > 1 && keyword != "properties" {
			delete(s, keyword)
		}
	case 6:
		if s["items"] != nil {
			s["items"] = m.edit(s["items"].(schema))
		} else if s["properties"] != nil {
			s["properties"] = schema{"b": m.edit(s["properties"].(schema)["b"].(schema))}
		}
	default:
		for range 20 {
			if other := m.any(); other["type"] == name {
				return other
			}
		}
	}
	return s
}

// whole returns the schema of a tool whose one argument has the schema s.
func (m schemaMaker) whole(t *testing.T, s schema) (string, *jsonschema.Schema) {
	t.Helper()
	data, err := json.Marshal(schema{"type": "object", "properties": schema{"a": s}, "$defs": m.definitions})
	expect.NoError(t, err)
	decoded, err := jsonschema.UnmarshalJSON(strings.NewReader(string(data)))
	expect.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	expect.NoError(t, compiler.AddResource("memory:schema", decoded))
	compiled, err := compiler.Compile("memory:schema")
	expect.NoError(t, err)
	return string(data), compiled
}

func samples() []any {
	scalars := []any{nil, true, false, "", "a", "ab", "abc", "z", "zz", "zzz", "zzzz", -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 3.5, 4, 4.5, 5, 5.5, 6}
	values := append(slices.Clone(scalars), []any{}, schema{}, []any{[]any{}}, schema{"b": schema{}})
	for _, v := range scalars {
		values = append(values, []any{v}, []any{v, v}, []any{v, v, v}, schema{"b": v}, schema{"b": v, "c": 1},
			[]any{[]any{v}}, []any{schema{"b": v}}, schema{"b": []any{v}}, schema{"b": schema{"b": v}})
	}
	return values
}

// A real validator is the judge: a change breaks clients exactly if it refuses a value that they could send, or get.
func TestAChangeIsBreakingExactlyIfItRefusesAValue(t *testing.T) {
	values := samples()
	verdicts := map[bool]int{}
	for seed := range uint64(3000) {
		m := schemaMaker{rand.New(rand.NewPCG(seed, 1)), schema{}}
		s := m.any()
		if m.IntN(3) == 0 {
			s = m.edit(s)
		}
		before, old := m.whole(t, s)
		after, edited := m.whole(t, m.edit(m.edit(s)))
		refused := slices.IndexFunc(values, func(v any) bool { return old.Validate(schema{"a": v}) == nil && edited.Validate(schema{"a": v}) != nil })
		verdicts[refused >= 0]++
		for _, changes := range [][]Change{compareSchemas(InputSchema, before, after), compareSchemas(OutputSchema, after, before)} {
			// A field that is gone, or new, is graded by what it means, and not by what is let through.
			if slices.ContainsFunc(changes, func(c Change) bool {
				return strings.HasSuffix(c.Detail, "is gone") || strings.Contains(c.Detail, "is new")
			}) {
				continue
			}
			if breaks := slices.ContainsFunc(changes, func(c Change) bool { return c.Grade == Breaking }); breaks != (refused >= 0) {
				t.Errorf("seed %d: from %s\nto %s\nrefuses sample %d, and the changes are %v", seed, before, after, refused, changes)
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 200 {
		t.Errorf("too few of one kind: %v", verdicts)
	}
}

func TestSchemasThatMultiplyAreGivenUpOn(t *testing.T) {
	definitions := []string{`"d40":{"type":"string"}`}
	for i := range 40 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"items":{"$ref":"#/$defs/d%[2]d"},"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	before := `{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(definitions, ",") + `}}`
	changes := compareSchemas(InputSchema, before, strings.NewReplacer(`"d`, `"e`, "/d", "/e").Replace(before))
	if len(changes) != 1 || changes[0].Grade != Breaking {
		t.Errorf("got %v", changes)
	}
}
