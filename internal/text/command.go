package text

import (
	"regexp"
	"strings"
)

// Suggest returns a sentence that ends in a command, which a POSIX shell runs as it is printed.
// Nothing follows the command, not even a full stop, so put the result last in its message.
// A test fails unless it has followed the suggestion that starts with this lead.
func Suggest(lead string, words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return lead + ": " + strings.Join(quoted, " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes a word, unless a shell would leave it alone. Like Plain, it escapes what is not printable.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(Plain(word, len(word)), "'", `'\''`) + "'"
}
