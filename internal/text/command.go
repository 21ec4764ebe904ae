package text

import (
	"regexp"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/each"
)

// Suggest returns a sentence that ends in a command, which a POSIX shell runs as it is printed.
// Nothing follows the command, not even a full stop, so put the result last in its message.
// A test fails unless it has followed the suggestion that starts with this lead.
func Suggest(lead string, words ...string) string {
	return lead + ": " + strings.Join(each.Map(words, ShellWord), " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes a word, unless a shell would leave it alone. Like Plain, it escapes what is not printable.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(Plain(word, len(word)), "'", `'\''`) + "'"
}
