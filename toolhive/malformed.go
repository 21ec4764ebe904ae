package toolhive

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// Malformed is a value that ToolHive cannot decode either.
type Malformed struct {
	Path *Path
	// Problem completes "the value ...".
	Problem string
	// Suggested is the JSON that was meant, where there is one right answer.
	Suggested jsontext.Value
	// Oversize is set for a spec past MaxSpecValues, MaxSpecDepth or MaxStaticBackends. Problem then names the limit.
	Oversize bool
}

// DecodeAt reads JSON that stands at root, and returns its first value of the wrong type, or nil.
func DecodeAt(root *Path, data []byte, into any) *Malformed {
	if err := json.Unmarshal(data, into, jsonutil.Lenient); err != nil {
		return malformed(root, data, err)
	}
	return nil
}

// malformed describes the error that came of decoding data, which stands at root.
func malformed(root *Path, data []byte, err error) *Malformed {
	var semantic *json.SemanticError
	if !errors.As(err, &semantic) || semantic.GoType == nil {
		return &Malformed{Path: root, Problem: "is not valid JSON"}
	}
	path, written := locate(root, data, semantic.JSONPointer)
	want, suggested := expectation(semantic.GoType, written)
	return &Malformed{Path: path, Problem: "must be " + want, Suggested: suggested}
}

// locate returns the path and the value that a pointer leads to. It reads data,
// since a pointer alone cannot tell a list position from a key made of digits.
func locate(root *Path, data []byte, pointer jsontext.Pointer) (*Path, jsontext.Value) {
	path := root
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsonutil.Lenient)
	for token := range pointer.Tokens() {
		segment := Segment{Key: token, Index: -1}
		index, err := strconv.Atoi(token)
		if err == nil && dec.PeekKind() == jsontext.KindBeginArray {
			segment = Segment{Index: index}
		}
		path = path.Then(segment)
		if seek(dec, segment) != nil {
			return path, nil
		}
	}
	value, _ := dec.ReadValue()
	return path, value
}

// seek moves a decoder from the start of an object or array to one of its values.
func seek(dec *jsontext.Decoder, to Segment) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for position := 0; position != to.Index; position++ {
		if to.Index < 0 {
			key, err := dec.ReadToken()
			if err != nil || key.Kind() != jsontext.KindString {
				return io.ErrUnexpectedEOF
			}
			if key.String() == to.Key {
				return nil
			}
		}
		if err := dec.SkipValue(); err != nil {
			return err
		}
	}
	return nil
}

// expectation says what a field of some type must hold, and what was meant by the value that it has.
func expectation(field reflect.Type, written jsontext.Value) (want string, suggested jsontext.Value) {
	var quoted string
	isString := json.Unmarshal(written, &quoted) == nil
	switch {
	case field == reflect.TypeFor[Duration]():
		return `a duration, such as "30s"`, nil
	case field == reflect.TypeFor[resource.Quantity]():
		return "a quantity, such as 500m or 512Mi", nil
	case field == reflect.TypeFor[intstr.IntOrString]():
		return "a whole number or a name", nil
	case field.Kind() == reflect.Bool || field == reflect.TypeFor[catalog.Hint]():
		if word := strings.ToLower(quoted); word == "true" || word == "false" {
			suggested = jsontext.Value(word)
		}
		return "true or false, without quotes", suggested
	case field.Kind() == reflect.String:
		// YAML has already turned 1.10 into 1.1 and "yes" into true, so only whole numbers are sure.
		if _, err := strconv.Atoi(string(written)); err == nil {
			suggested = jsontext.Value(strconv.Quote(string(written)))
		}
		return "a string, in quotes", suggested
	case field.Kind() == reflect.Slice:
		if isString && field.Elem().Kind() == reflect.String && quoted != "" && !strings.ContainsAny(quoted, ", \n") {
			suggested = jsontext.Value("[" + string(written) + "]")
		}
		return "a list", suggested
	case field.ConvertibleTo(reflect.TypeFor[int]()):
		if number, err := strconv.Atoi(quoted); err == nil {
			suggested = jsontext.Value(strconv.Itoa(number))
		}
		return "a whole number, without quotes", suggested
	case field == reflect.TypeFor[NameRef]() && quoted != "":
		return "a mapping", jsontext.Value(`{"name":` + string(written) + "}")
	default:
		return "a mapping", nil
	}
}
