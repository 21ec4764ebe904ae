package lab

import (
	"encoding/json"
	"hash/crc32"
	"slices"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A schema is the part of a JSON Schema that sample follows.
type schema struct {
	Type       string
	Enum       []any
	Properties map[string]schema
	Required   []string
	Items      *schema
}

// scalars has, for each type, the values that a field takes over the rounds.
// The strings are those that some place in a composite can parse.
var scalars = map[string][recording.CallsEach]any{
	"string":  {"alpha", "7", "true", `["a"]`, `{"k":1}`, "", "x"},
	"integer": {3, 0, 1, 1234567, 7, -2, 42},
	"number":  {0.5, 3, 0, 1, 1234567.5, -1.25, 10},
	"boolean": {true, false, true, false, true, false, true},
}

// lengths are those that an array takes. It is empty in the turn of the last
// scalar, so that its first item still takes each of the others.
var lengths = [recording.CallsEach]int{1, 2, 3, 1, 2, 1, 0}

// sampleObject returns an object that fits a schema, as far as that can be read.
// Each round gives another one, and the same round always the same.
func sampleObject(text json.RawMessage, seed string, round int) any {
	var s schema
	_ = json.Unmarshal(text, &s) // The parts of an odd schema that do decode are enough.
	s.Type = "object"
	return s.sample(seed, round)
}

func (s schema) sample(path string, round int) any {
	turn := turnOf(path, round)
	switch {
	case len(s.Enum) > 0:
		return s.Enum[turn%len(s.Enum)]
	case s.Type == "object":
		object := map[string]any{}
		for name, property := range s.Properties {
			// The first round has every optional property, and the last has none.
			present := round == 0 || (round < recording.CallsEach-1 && turnOf(path+"?"+name, round)%3 > 0)
			if present || slices.Contains(s.Required, name) {
				object[name] = property.sample(path+"."+name, round)
			}
		}
		return object
	case s.Type == "array":
		item := schema{}
		if s.Items != nil {
			item = *s.Items
		}
		list := []any{}
		for i := range lengths[turn] {
			list = append(list, item.sample(path, round+i))
		}
		return list
	}
	if values, known := scalars[s.Type]; known {
		return values[turn]
	}
	return scalars["string"][turn]
}

// turnOf gives a field each of its values once over the rounds. Each field
// starts elsewhere, so that two of one type differ.
func turnOf(path string, round int) int {
	return (int(crc32.ChecksumIEEE([]byte(path))>>1) + round) % recording.CallsEach
}
