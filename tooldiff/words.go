package tooldiff

import (
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

const (
	// maxMatchedWords bounds the work of matching. A longer rewrite counts as one phrase.
	maxMatchedWords = 500
	// maxShownRunes bounds the added words in a message, and the removed ones.
	maxShownRunes = 400
)

// Words are the phrases that a text has gained and lost, in the order of the text.
type Words struct {
	Added, Removed []string
}

func (w Words) changed() bool { return len(w.Added)+len(w.Removed) > 0 }

// String returns a clause such as `adds "now" and drops "later"`.
func (w Words) String() string {
	var clauses []string
	if len(w.Added) > 0 {
		clauses = append(clauses, "adds "+quotePhrases(w.Added))
	}
	if len(w.Removed) > 0 {
		clauses = append(clauses, "drops "+quotePhrases(w.Removed))
	}
	return strings.Join(clauses, " and ")
}

func quotePhrases(phrases []string) string {
	return strconv.Quote(text.Cut(strings.Join(phrases, " … "), maxShownRunes))
}

// splitWords splits at ASCII white space only, so that an unusual space counts as a change.
func splitWords(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' })
}

// oneLine returns s without its formatting.
func oneLine(s string) string { return strings.Join(splitWords(s), " ") }

func compareWords(before, after string) Words {
	was, now := splitWords(before), splitWords(after)
	for len(was) > 0 && len(now) > 0 && was[0] == now[0] {
		was = was[1:]
		now = now[1:]
	}
	for len(was) > 0 && len(now) > 0 && was[len(was)-1] == now[len(now)-1] {
		was = was[:len(was)-1]
		now = now[:len(now)-1]
	}
	edits := []difflib.OpCode{{Tag: 'r', I2: len(was), J2: len(now)}}
	if max(len(was), len(now)) <= maxMatchedWords {
		edits = difflib.NewMatcher(was, now).GetOpCodes()
	}

	var words Words
	for _, edit := range edits {
		if edit.Tag == 'e' {
			continue
		}
		if edit.I1 < edit.I2 {
			words.Removed = append(words.Removed, strings.Join(was[edit.I1:edit.I2], " "))
		}
		if edit.J1 < edit.J2 {
			words.Added = append(words.Added, strings.Join(now[edit.J1:edit.J2], " "))
		}
	}
	return words
}
