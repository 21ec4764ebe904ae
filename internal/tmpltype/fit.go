package tmpltype

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Want is what a vMCP reads a rendered text as.
type Want int8

// The wants.
const (
	WantText Want = iota
	// WantCondition is true or false, in lower, upper or title case.
	WantCondition
	// WantBoolean is what strconv.ParseBool reads, which includes 1 and 0.
	WantBoolean
	WantInteger
	WantNumber
	// WantArray and WantObject are JSON. They allow null too.
	WantArray
	WantObject
)

func (w Want) String() string {
	return [...]string{"text", "true or false", "a boolean", "an integer", "a number", "a JSON array", "a JSON object"}[w]
}

var (
	trueWords      = []string{"true", "True", "TRUE"}
	conditionWords = slices.Concat(trueWords, []string{"false", "False", "FALSE"})
	booleanWords   = slices.Concat(conditionWords, []string{"1", "t", "T", "0", "f", "F"})
)

// Accepts reports whether a string is what is wanted.
func (w Want) Accepts(s string) bool {
	var err error
	switch w {
	case WantCondition:
		return slices.Contains(conditionWords, s)
	case WantBoolean:
		return slices.Contains(booleanWords, s)
	case WantInteger:
		_, err = strconv.ParseInt(s, 10, 64)
	case WantNumber:
		_, err = strconv.ParseFloat(s, 64)
	case WantArray, WantObject:
		trimmed := strings.Trim(s, jsonSpace)
		return trimmed == "null" || strings.HasPrefix(trimmed, w.brackets()[:1]) && json.Valid([]byte(trimmed))
	case WantText:
	}
	return err == nil
}

func (w Want) brackets() string {
	if w == WantArray {
		return "[]"
	}
	return "{}"
}

// A fit says how the strings of a Text suit a Want.
type fit int8

const (
	// plausible means that they do, or that it depends on text of which nothing is known.
	plausible fit = iota
	// sometimes means that an ordinary one does not.
	sometimes
	never
)

func (t Text) fit(want Want) fit {
	if want == WantText {
		return plausible
	}
	if s, known := t.constant(); known {
		if want.Accepts(s) {
			return plausible
		}
		return never
	}
	switch {
	case !t.maySuit(want):
		return never
	case t.has(anyText) || want.Accepts(t.example(0)) && want.Accepts(t.example(1)):
		return plausible
	default:
		return sometimes
	}
}

// maySuit is false only if no string of the text is what is wanted.
func (t Text) maySuit(want Want) bool {
	switch want {
	case WantCondition:
		return slices.ContainsFunc(conditionWords, t.mayBe)
	case WantBoolean:
		return slices.ContainsFunc(booleanWords, t.mayBe)
	case WantInteger:
		return t.mayConsistOf("+-0123456789")
	case WantNumber:
		// ParseFloat also reads hexadecimal, "infinity" and "nan".
		return t.mayConsistOf("+-0123456789._abcdefABCDEFxXpPinityINITY")
	default:
		return t.mayBeJSONIn(want.brackets())
	}
}

// mayBe reports whether each part could stand somewhere in a word.
func (t Text) mayBe(word string) bool {
	return !slices.ContainsFunc(t, func(p part) bool {
		switch p.form {
		case anyText:
			return false
		case literal:
			return p.size() > len(word) || !strings.Contains(word, p.content())
		case integer, fraction:
			return word != "0" && word != "1"
		default:
			return true
		}
	})
}

// mayConsistOf reports whether the text could have no characters but some.
func (t Text) mayConsistOf(characters string) bool {
	return !slices.ContainsFunc(t, func(p part) bool {
		return strings.Trim(p.content()+forms[p.form].opens, characters) != ""
	})
}

// mayBeJSONIn reports whether the text could be null, or start and end with a pair of brackets.
func (t Text) mayBeJSONIn(brackets string) bool {
	t = t.trimSpace()
	first := t[0]
	last := t[len(t)-1]
	opens := strings.TrimLeft(first.content()+forms[first.form].opens, jsonSpace)
	closes := strings.TrimRight(last.content()+forms[last.form].closes, jsonSpace)
	const null = "null"
	mayOpen := first.form == anyText || opens != "" && (opens[0] == brackets[0] || strings.HasPrefix(null, strings.TrimRight(opens, jsonSpace)))
	mayClose := last.form == anyText || strings.HasSuffix(closes, brackets[1:]) || strings.HasSuffix(closes, "l")
	return mayOpen && mayClose
}

// WantOf returns what the runtime reads a text as, where it needs a value of some JSON type.
func WantOf(jsonType string) Want {
	return map[string]Want{"boolean": WantBoolean, "integer": WantInteger, "number": WantNumber, "array": WantArray, "object": WantObject}[jsonType]
}
