package tmpltype

import (
	"fmt"
	"regexp"
	"strings"
	"text/template/parse"
)

// How a nil is printed by an action, and by fmt.
const (
	noValue = "<no value>"
	nilText = "<nil>"
)

// Limits on a string that a template builds. Past them, nothing is known of its content.
const (
	maxTextParts = 64
	maxTextBytes = 4096
)

// settleBool makes a Bool a constant, so that its text is known.
func (r *run) settleBool(v *value) {
	if v.Kind == Bool {
		r.isTrue(v)
	}
}

// built returns the string that has a text.
func (r *run) built(text Text) *value {
	if !r.affords(text) || len(text) > maxTextParts || text.size() > maxTextBytes {
		return r.ofKind(String)
	}
	v := r.ofKind(String)
	v.text = text
	if s, known := text.constant(); known {
		v.Constant = s
	}
	return v
}

// appendText appends the text of a String or an Any.
func (v *value) appendText(text Text) Text {
	s, known := v.Constant.(string)
	switch {
	case v.text != nil:
		return append(text, v.text...)
	case known:
		return append(text, part{form: literal, text: s})
	default:
		return append(text, part{form: anyText})
	}
}

// appendPrinted appends a value as %v formats it, or ifNil for a nil.
func (r *run) appendPrinted(text Text, v *value, node parse.Node, ifNil string) Text {
	r.settleBool(v)
	r.spend(len(v.text))
	switch {
	case v.isNil():
		r.note(PrintsMissing, node, v)
		return append(text, part{form: literal, text: ifNil, of: v})
	case v.Kind == String || v.Kind == Any:
		return v.appendText(text)
	case v.Constant != nil:
		return append(text, part{form: literal, text: fmt.Sprint(v.Constant)})
	case v.Kind == Map:
		r.note(PrintsMap, node, v)
		return append(text, part{form: goMap})
	case v.Kind == List:
		return append(text, r.printedList(v, node))
	case v.Kind == Float && !v.Whole:
		return append(text, part{form: fraction})
	case v.Kind == Float && !v.Small:
		r.note(PrintsLargeInteger, node, v)
	}
	return append(text, part{form: integer})
}

func (r *run) printedList(list *value, node parse.Node) part {
	if !r.isTrue(list) {
		return part{form: literal, text: "[]"}
	}
	if list.usualItem().Kind == Map {
		r.note(PrintsMap, node, list)
	}
	return part{form: goList}
}

// print evaluates print and println, and the functions that escape what print would give.
func (r *run) print(c call, args []*value) *value {
	var text Text
	for i, v := range args {
		if i > 0 {
			text = append(text, separator(c, args[i-1], v))
		}
		text = r.appendPrinted(text, v, c.node, nilText)
	}
	switch c.name {
	case "print":
		return r.built(text)
	case "println":
		return r.built(append(text, part{form: literal, text: "\n"}))
	default:
		return r.ofKind(String)
	}
}

// separator returns what stands between two operands. Print adds a space only if neither is a string.
func separator(c call, before, after *value) part {
	switch {
	case c.name == "println":
		return part{form: literal, text: " "}
	case before.Kind == String || after.Kind == String:
		return part{form: literal}
	case before.Kind == Any || after.Kind == Any:
		return part{form: anyText}
	default:
		return part{form: literal, text: " "}
	}
}

// verb matches a formatting verb with a short width, and no explicit argument index.
var verb = regexp.MustCompile(`^%[-+ 0]*([1-9][0-9]?)?(\.[0-9]{0,2})?[a-zA-Z]`)

func (r *run) printf(c call, format *value, args []*value) *value {
	rest, known := format.Constant.(string)
	if !known || len(rest) > maxTextBytes {
		return r.ofKind(String)
	}
	r.spend(len(rest))
	var text Text
	for {
		plain, _, hasVerb := strings.Cut(rest, "%")
		text = append(text, part{form: literal, text: plain})
		rest = rest[len(plain):]
		directive := verb.FindString(rest)
		switch {
		case !hasVerb && len(args) == 0:
			return r.built(text)
		case strings.HasPrefix(rest, "%%"):
			directive = "%%"
			text = append(text, part{form: literal, text: "%"})
		case hasVerb && directive == "":
			return r.ofKind(String)
		case !hasVerb || len(args) == 0:
			r.note(BadFormat, c.node, format)
			return r.built(append(text, part{form: badFormat}, part{form: anyText}))
		default:
			text = r.appendFormatted(text, directive, args[0], c.node)
			args = args[1:]
		}
		rest = rest[len(directive):]
	}
}

// appendFormatted appends a value as one verb of printf formats it.
func (r *run) appendFormatted(text Text, directive string, v *value, node parse.Node) Text {
	switch {
	case directive == "%v" || directive == "%s" && v.Kind == String:
		return r.appendPrinted(text, v, node, nilText)
	case v.Kind == Any || v.byte || strings.HasSuffix(directive, "T") || strings.HasSuffix(directive, "p") || strings.HasSuffix(directive, "w"):
		return append(text, part{form: anyText})
	}
	r.settleBool(v)
	garbled := strings.Contains(fmt.Sprintf(directive, sample(v.Variant, 2)), "%!")
	switch {
	case v.isNil():
		r.note(PrintsMissing, node, v)
		return append(text, part{form: literal, text: fmt.Sprintf(directive, nil), of: v})
	case garbled:
		r.note(BadFormat, node, v)
	case v.Kind == Map:
		r.note(PrintsMap, node, v)
	}
	switch {
	case v.Kind == Map:
		return append(text, part{form: goMap})
	case v.Kind == List:
		return append(text, part{form: goList})
	case garbled:
		return append(text, part{form: badFormat})
	case v.Kind == Bool:
		return append(text, part{form: literal, text: fmt.Sprintf(directive, v.Constant)})
	case directive == "%d" || directive == "%.0f" || directive == "%.f":
		return append(text, part{form: integer})
	case directive == "%q" && v.Kind == String:
		return append(text, quoted(v))
	default:
		return append(text, part{form: anyText})
	}
}

// usualItem returns the first variant of a List's items.
func (v Variant) usualItem() Variant {
	if v.Items == nil || len(v.Items()) == 0 {
		return Variant{}
	}
	return v.Items()[0]
}

// sample returns a Go value of a variant, with items down to some depth.
func sample(v Variant, depth int) any {
	switch {
	case v.Kind == List && depth > 0:
		return []any{sample(v.usualItem(), depth-1)}
	case v.Kind == Map:
		return map[string]any{"key": unknownSample{}}
	case v.Kind == Any || v.Kind == List:
		return unknownSample{}
	default:
		return [...]any{Bool: true, Int: 1, Float: 1.0, String: "text"}[v.Kind]
	}
}

// unknownSample stands for a value of an unknown kind. Having no fields, it suits every verb.
type unknownSample struct{}
