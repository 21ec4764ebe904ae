package tmpltype

import (
	"bytes"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// bytesPerStep is how much text one step of the budget pays for.
const bytesPerStep = 32

// A Text is what is known of a string: its parts, in order.
type Text []part

type part struct {
	form form
	// A literal has its content in text or, if it is the template's own, in bytes.
	text  string
	bytes []byte
	// of is the value that was rendered, where that matters. If isJSON is set, the part is its JSON.
	of     *value
	isJSON bool
}

// A form is a set of strings.
type form int8

const (
	literal form = iota
	anyText
	// integer is a whole number. A float64 may print as 1e+06, which is a Slip.
	integer
	fraction
	quotedText
	jsonList
	jsonMap
	goList
	goMap
	badFormat
)

// forms holds what every string of a form opens and closes with, and examples: a
// usual one, and an awkward one.
var forms = [...]struct {
	opens, closes string
	examples      [2]string
	description   string
}{
	anyText:    {description: "any text"},
	integer:    {examples: [2]string{"1", "42"}, description: "an integer"},
	fraction:   {examples: [2]string{"1", "0.5"}, description: "a number that may have a fraction"},
	quotedText: {`"`, `"`, [2]string{`"a"`, `"a"`}, "a string in quotes"},
	jsonList:   {"[", "]", [2]string{"[1]", "[]"}, "a JSON array"},
	jsonMap:    {"{", "}", [2]string{`{"a":1}`, "{}"}, "a JSON object"},
	goList:     {"[", "]", [2]string{"[a b]", "[a b]"}, `a list in Go's notation, as in "[a b]"`},
	goMap:      {"map[", "]", [2]string{"map[a:1]", "map[a:1]"}, `a map in Go's notation, as in "map[a:1]"`},
	badFormat:  {"%!", ")", [2]string{"%!d(string=a)", "%!d(string=a)"}, `a complaint of printf's, as in "%!d(string=a)"`},
}

func (p part) content() string {
	if p.bytes != nil {
		return string(p.bytes)
	}
	return p.text
}

func (p part) size() int { return len(p.text) + len(p.bytes) }

// size returns the bytes of the literal parts.
func (t Text) size() int {
	size := 0
	for _, p := range t {
		size += p.size()
	}
	return size
}

func (t Text) has(f form) bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.form == f })
}

func (t Text) neverEmpty() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.form > anyText || p.size() > 0 })
}

// constant returns the string, if there is only one that the text can be.
func (t Text) constant() (s string, known bool) {
	if slices.ContainsFunc(t, func(p part) bool { return p.form != literal }) {
		return "", false
	}
	return t.example(0), true
}

// example returns one string that the text can be: the usual one for 0, the awkward one for 1.
func (t Text) example(which int) string {
	var s strings.Builder
	for _, p := range t {
		s.WriteString(p.text)
		s.Write(p.bytes)
		s.WriteString(forms[p.form].examples[which])
	}
	return s.String()
}

// jsonSpace is the white space that JSON allows around a value.
const jsonSpace = " \t\r\n"

// trimSpace drops the parts at either end that are only white space.
func (t Text) trimSpace() Text {
	blank := func(p part) bool {
		return p.form == literal && strings.Trim(p.text, jsonSpace) == "" && len(bytes.Trim(p.bytes, jsonSpace)) == 0
	}
	for len(t) > 0 && blank(t[0]) {
		t = t[1:]
	}
	for len(t) > 0 && blank(t[len(t)-1]) {
		t = t[:len(t)-1]
	}
	return t
}

// missing returns the path of the first missing value that the text shows, or nil.
func (t Text) missing() []string {
	for _, p := range t {
		if p.of != nil && p.of.Kind == Missing {
			return p.of.path()
		}
	}
	return nil
}

// describe returns a noun phrase for a text that does not suit its place.
func (t Text) describe() string {
	t = slices.DeleteFunc(slices.Clone(t), func(p part) bool { return p.form == literal && p.size() == 0 })
	if s, known := t.constant(); known {
		return text.Quote(s)
	}
	if len(t) == 1 {
		return forms[t[0].form].description
	}
	for i, p := range t {
		if p.form == anyText {
			t[i] = part{text: "..."}
		}
	}
	return "text such as " + text.Quote(t.example(1))
}
