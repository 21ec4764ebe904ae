package limits

import "testing"

func TestAWholeSchemaRefusesWhatItCanJudge(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"required": ["a"]}`, `{"a": 1}`, ""},
		{`{"required": ["a"], "properties": {"b": {"type": "integer"}}}`, `{"b": "1"}`, "at '/b': got string, want integer; missing property 'a'"},
		{`{"required": ["a"], "properties": {"b": {"pattern": "^(?!x)"}}}`, `{"b": "x"}`, "missing property 'a'"},
		{`{"$defs": {"n": {"minimum": 1}}, "$ref": "#/$defs/n"}`, `0`, "minimum: got 0, want 1"},
	} {
		if got := CompileSchema(c.schema).Refusal([]byte(c.value)); got != c.want {
			t.Errorf("%s on %s: got %q, want %q", c.schema, c.value, got, c.want)
		}
	}
	for _, schema := range []string{`{"$ref": "file:///schema.json"}`, `{"type": 7}`, `{"minimum": 1e-999999999}`} {
		if CompileSchema(schema) != nil {
			t.Errorf("%s compiles", schema)
		}
	}
}
