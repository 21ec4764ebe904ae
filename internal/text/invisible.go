package text

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// maxJoiners is the longest run of zero-width characters that ordinary text has:
// an emoji's variation selector and a joiner, and then a mark of direction.
const maxJoiners = 3

// withoutFlags takes out the only emoji that are spelt with Unicode tags: the flags
// of England, Scotland and Wales.
var withoutFlags = strings.NewReplacer(flag("gbeng"), "", flag("gbsct"), "", flag("gbwls"), "")

func flag(region string) string {
	const blackFlag, firstTag, cancelTag = "\U0001F3F4", 0xE0000, "\U000E007F"
	return blackFlag + strings.Map(func(r rune) rune { return firstTag + r }, region) + cancelTag
}

// FindInvisible names the first character in s that a reader cannot see and that
// ordinary text has no use for, as in "a Unicode tag (U+E0041)". It returns "" if there is none.
func FindInvisible(s string) string {
	s = withoutFlags.Replace(s)
	previous, run := ' ', 0
	for i, r := range s {
		switch {
		case r >= 0xE0000 && r <= 0xE007F:
			return fmt.Sprintf("a Unicode tag (%U)", r)
		case r >= 0x202A && r <= 0x202E, r >= 0x2066 && r <= 0x2069:
			return fmt.Sprintf("a bidirectional control (%U)", r)
		case isTerminalControl(r):
			return fmt.Sprintf("a terminal control (%U)", r)
		case !hasNoWidth(r):
			previous, run = r, 0
			continue
		}
		run++
		next, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(s[i:min(len(s), i+4*(maxJoiners+1))], hasNoWidth))
		// Scripts and emoji use these beside their own letters. Amid ASCII they join nothing.
		amidASCII := previous < utf8.RuneSelf && (next < utf8.RuneSelf || next == utf8.RuneError)
		if run > maxJoiners || amidASCII && !unicode.Is(unicode.Bidi_Control, r) {
			return fmt.Sprintf("a character of no width (%U)", r)
		}
	}
	return ""
}

func isTerminalControl(r rune) bool {
	return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
}

func hasNoWidth(r rune) bool {
	const softHyphen = 0xAD
	if r <= softHyphen || unicode.Is(unicode.Prepended_Concatenation_Mark, r) {
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// FindInvisibleInJSON is FindInvisible for the keys and strings in JSON.
func FindInvisibleInJSON[T ~string | ~[]byte](data T) string {
	if isPlainJSON(data) {
		return ""
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer([]byte(data)), jsonutil.Lenient)
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return ""
		}
		if token.Kind() != jsontext.KindString {
			continue
		}
		if found := FindInvisible(token.String()); found != "" {
			return found
		}
	}
}

// isPlainJSON reports whether JSON is printable ASCII, with no escape that could stand for anything else but white space.
// It spares most schemas a second parse, which would double the time to read a tool list.
func isPlainJSON[T ~string | ~[]byte](data T) bool {
	for i := range len(data) {
		if c := data[i]; c > '~' || c == '\\' && i+1 < len(data) && strings.IndexByte("ubf", data[i+1]) >= 0 {
			return false
		}
	}
	return true
}
