package tmpltype

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"text/template/parse"
)

// A call is one call of a function.
type call struct {
	name string
	node parse.Node
	args []parse.Node
	// piped, if set, is a last argument that has been evaluated already.
	dot, piped *value
}

// arity returns the fewest and the most arguments that a function takes.
func arity(name string) (fewest, most int) {
	switch name {
	case "not", "len", "json", "quote", "fromJson":
		return 1, 1
	case "ne", "lt", "le", "gt", "ge":
		return 2, 2
	case "eq":
		return 2, math.MaxInt
	case "slice":
		return 1, 4
	case "and", "or", "index", "printf", "call":
		return 1, math.MaxInt
	default:
		return 0, math.MaxInt
	}
}

func (r *run) call(c call) (*value, error) {
	count := len(c.args)
	if c.piped != nil {
		count++
	}
	if fewest, most := arity(c.name); count < fewest || count > most {
		return nil, fail(c.node, fmt.Sprintf("%s cannot take that number of arguments", c.name))
	}
	if c.name == "and" || c.name == "or" {
		return r.shortCircuit(c)
	}
	args := make([]*value, 0, count)
	for _, node := range c.args {
		v, err := r.operand(node, c.dot)
		if err != nil {
			return nil, err
		}
		args = append(args, v)
	}
	if c.piped != nil {
		args = append(args, c.piped)
	}
	return r.apply(c, args)
}

// shortCircuit evaluates the arguments of and or or, up to the one that decides.
func (r *run) shortCircuit(c call) (*value, error) {
	for i, node := range c.args {
		v, err := r.operand(node, c.dot)
		isLast := c.piped == nil && i == len(c.args)-1
		if err != nil || isLast || r.isTrue(v) == (c.name == "or") {
			return v, err
		}
	}
	return c.piped, nil
}

func (r *run) apply(c call, args []*value) (*value, error) {
	if c.name == "quote" || c.name == "fromJson" || c.name == "printf" {
		if kind := args[0].Kind; kind != String && kind != Any {
			return nil, fail(c.node, fmt.Sprintf("%s needs a string, and gets %s", c.name, kind), args[0])
		}
	}
	switch c.name {
	case "not":
		return r.constant(!r.isTrue(args[0])), nil
	case "eq", "ne", "lt", "le", "gt", "ge":
		return r.compare(c, args)
	case "len":
		return r.length(c, args[0])
	case "index":
		return r.index(c, args[0], args[1:])
	case "slice":
		return r.slice(c, args[0], args[1:])
	case "json":
		return r.built(Text{r.asJSON(args[0])}), nil
	case "quote":
		return r.built(Text{quoted(args[0])}), nil
	case "fromJson":
		return r.fromJSON(c, args[0])
	case "printf":
		return r.printf(c, args[0], args[1:]), nil
	case "call":
		return nil, fail(c.node, "the data holds no functions to call")
	default:
		return r.print(c, args), nil
	}
}

func (r *run) length(c call, v *value) (*value, error) {
	if v.Kind != String && v.Kind != List && v.Kind != Map && v.Kind != Any {
		return nil, fail(c.node, fmt.Sprintf("%s has no length", v.Kind), v)
	}
	if s, known := v.Constant.(string); known {
		return r.constant(len(s)), nil
	}
	if !r.isTrue(v) {
		return r.constant(0), nil
	}
	length := r.ofKind(Int)
	length.positive = true
	length.compared = v.compared
	v.compared = true
	return length, nil
}

func (r *run) index(c call, v *value, keys []*value) (*value, error) {
	if v.isNil() {
		return nil, fail(c.node, fmt.Sprintf("%s cannot be indexed", v.Kind), v)
	}
	for _, key := range keys {
		var err error
		switch v.Kind {
		case Any, Map:
			v, err = r.indexMap(c, v, key)
		case List, String:
			v, err = r.indexSequence(c, v, key)
		default:
			err = fail(c.node, fmt.Sprintf("%s cannot be indexed", v.Kind), v)
		}
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (r *run) indexMap(c call, m, key *value) (*value, error) {
	if name, known := key.Constant.(string); known {
		return r.field(m, name), nil
	}
	if m.Kind == Map && key.Kind != String && key.Kind != Any {
		return nil, fail(c.node, fmt.Sprintf("a map's keys are strings, and this one is %s", key.Kind), key)
	}
	return r.ofKind(Any), nil
}

// indexSequence takes a position to be in range unless it cannot be, since no
// schema tells how long a list will be.
func (r *run) indexSequence(c call, sequence, position *value) (*value, error) {
	if err := checkPosition(c, position); err != nil {
		return nil, err
	}
	if sequence.Size == Empty || sequence.decided && !sequence.truthy {
		// Only a constant is sure to be empty. Any other was merely chosen to be.
		r.unlikely = r.unlikely || sequence.Size != Empty
		return nil, fail(c.node, "the index is out of range")
	}
	if sequence.Kind == List {
		item := r.item(sequence)
		// Another read of the same position would choose anew, and so may contradict this one.
		r.unlikely = r.unlikely || sequence.indexed
		sequence.indexed = true
		return item, nil
	}
	character := r.ofKind(Int)
	character.byte = true
	return character, nil
}

func checkPosition(c call, position *value) error {
	if position.Kind != Int && position.Kind != Any {
		return fail(c.node, fmt.Sprintf("a position must be an int, and this one is %s", position.Kind), position)
	}
	if n, known := position.Constant.(int); known && n < 0 {
		return fail(c.node, "the index is out of range")
	}
	return nil
}

func (r *run) slice(c call, v *value, bounds []*value) (*value, error) {
	if v.Kind != List && v.Kind != String && v.Kind != Any {
		return nil, fail(c.node, fmt.Sprintf("%s cannot be sliced", v.Kind), v)
	}
	for _, bound := range bounds {
		if err := checkPosition(c, bound); err != nil {
			return nil, err
		}
	}
	return r.newValue(Variant{Kind: v.Kind, Items: v.Items}), nil
}

// asJSON returns the text that json renders.
func (r *run) asJSON(v *value) part {
	r.settleBool(v)
	if v.isNil() || v.Size == NilMap {
		return part{form: literal, text: "null", of: v}
	}
	if v.Constant != nil {
		encoded, _ := json.Marshal(v.Constant) // It is a scalar, and no constant is NaN.
		r.spend(len(encoded) / bytesPerStep)
		return part{form: literal, text: string(encoded)}
	}
	formOf := [...]form{Any: anyText, Int: integer, Float: fraction, String: quotedText, List: jsonList, Map: jsonMap}
	p := part{form: formOf[v.Kind], of: v, isJSON: true}
	if v.Whole {
		p.form = integer
	}
	return p
}

func quoted(v *value) part {
	if s, known := v.Constant.(string); known && len(s) < maxTextBytes {
		return part{form: literal, text: strconv.Quote(s)}
	}
	return part{form: quotedText}
}

func (r *run) fromJSON(c call, v *value) (*value, error) {
	text := v.appendText(nil)
	decoded, ok := r.decode(text)
	if !ok {
		// An empty string is no JSON, but nothing says that a string of unknown content is ever empty.
		r.unlikely = r.unlikely || v.decided
		return nil, fail(c.node, "fromJson gets "+text.describe()+", which is not JSON")
	}
	return r.newValue(decoded), nil
}

// decode returns what a text is once it is read as JSON, unless it is sure not to be JSON.
func (r *run) decode(text Text) (decoded Variant, ok bool) {
	if source, known := text.constant(); known {
		r.spend(len(source))
		var v any
		err := json.Unmarshal([]byte(source), &v)
		return Of(v), err == nil
	}
	text = text.trimSpace()
	if len(text) != 1 {
		return Variant{}, true
	}
	if text[0].isJSON {
		return text[0].of.throughJSON(), true
	}
	return Variant{}, text[0].form != goMap
}
