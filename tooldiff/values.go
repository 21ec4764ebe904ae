package tooldiff

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/secret"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxValueRunes bounds a value in a change.
const maxValueRunes = 200

// String says what happened to the field, as a clause. It has the values only if neither may be a secret.
func (c fieldChange) String() string {
	path := cmp.Or(c.path, "its content")
	was, wasShown := c.show(c.before)
	now, isShown := c.show(c.after)
	switch {
	case c.isReordered:
		return "reorders " + path
	case c.before == nil && isShown:
		return "sets " + path + " to " + now
	case c.before == nil:
		return "adds " + path
	case c.after == nil && wasShown:
		return "removes " + path + ", which was " + was
	case c.after == nil:
		return "removes " + path
	case wasShown && isShown && c.isUnordered() && c.membersChanged() != "":
		return c.membersChanged()
	case wasShown && isShown && was != now:
		return fromTo(path, was, now)
	default:
		return "changes " + path
	}
}

// membersChanged says what a list has gained and lost, as a clause, or "". Its values must be fit to show.
func (c fieldChange) membersChanged() string {
	was, now := canonicalAll(elementsOf(c.before)), canonicalAll(elementsOf(c.after))
	list := func(values []jsontext.Value) string {
		quoted := make([]string, len(values))
		for i, value := range values {
			quoted[i], _ = c.show(value)
		}
		return text.Join(quoted)
	}
	switch added, removed := list(without(now, was)), list(without(was, now)); {
	case added != "" && removed != "":
		return "replaces " + removed + " with " + added + " in " + c.path
	case added != "":
		return "adds " + added + " to " + c.path
	case removed != "":
		return "removes " + removed + " from " + c.path
	default:
		return ""
	}
}

// show returns a value as a change may quote it. Only those of ToolHive's own fields and of a
// composite's steps can be, and never a variable, a header or an argument of a command.
func (f field) show(value jsontext.Value) (quoted string, isShown bool) {
	switch kind := value.Kind(); {
	case kind == 't' || kind == 'f' || kind == 'n':
		return string(value), true
	case value == nil || kind == '{' || !f.mayShow():
		return "", false
	case kind == '0':
		return shown(value), true
	case kind == '"':
		s, isShown := withoutCredentials(stringOf(value), f.key())
		return text.Plain(`"`+quotes.Replace(text.Cut(s, maxValueRunes))+`"`, 10*maxValueRunes), isShown
	case !f.isLiteral && !f.listed.Mark.Checked && f.key() != "scopes":
		return "", false
	}
	var items []string
	for _, element := range elementsOf(value) {
		item, isShown := f.show(element)
		if !isShown {
			return "", false
		}
		items = append(items, item)
	}
	return "[" + strings.Join(items, ", ") + "]", true
}

var quotes = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func (f field) mayShow() bool {
	if !f.isLiteral {
		// The other values of no known shape are text for another program, such as args.
		return f.listed != nil && !secret.IsName(f.key()) && !slices.Contains([]string{"args", "env"}, f.key())
	}
	start := slices.IndexFunc(f.keys, func(key string) bool { return slices.Contains(literalKeys, key) })
	return !slices.ContainsFunc(f.keys[start:], func(key string) bool {
		return secret.IsName(key) || slices.Contains([]string{"podTemplateSpec", "env", "environment", "args"}, key)
	})
}

var (
	// anyURL has the scheme, the host and the path as its groups.
	anyURL = regexp.MustCompile(`(\w+://)(?:[^\s"]*@)?([^/?#\s"]*)([^?#\s"]*)[^\s"]*`)
	// randomWord is long enough to be a token, if it has a digit.
	randomWord = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
)

// WithoutURLSecrets leaves only the scheme and the host of each URL in a text. Any other part may be a credential.
func WithoutURLSecrets(s string) string {
	return anyURL.ReplaceAllStringFunc(s, func(url string) string {
		origin := anyURL.ReplaceAllString(url, "$1$2")
		if rest := anyURL.ReplaceAllString(url, "$3"); len(rest) > 1 {
			return origin + "/…"
		}
		return origin
	})
}

// withoutCredentials returns what may be shown of the text under a key, and false if nothing may.
func withoutCredentials(s, key string) (string, bool) {
	switch {
	case key == "image":
		return s, !strings.Contains(s, "://")
	case strings.HasPrefix(key, "issuer") && anyURL.FindString(s) == s:
		return anyURL.ReplaceAllString(s, "$1$2$3"), true // Every token has its issuer's path.
	}
	s = WithoutURLSecrets(s)
	user, _, hasUser := strings.Cut(s, "@")
	hasToken := slices.ContainsFunc(randomWord.FindAllString(s, -1), func(word string) bool { return strings.ContainsAny(word, "0123456789") })
	namesSecret := withoutSpace(secret.BlankText(s)) != withoutSpace(s)
	return s, !hasToken && !namesSecret && (!hasUser || !strings.Contains(user, ":"))
}

func withoutSpace(s string) string { return strings.Join(strings.Fields(s), "") }

// isTrue reports whether a value is the Boolean true.
func isTrue(value jsontext.Value) bool { return bytes.Equal(value, []byte("true")) }
