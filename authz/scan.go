package authz

import (
	"fmt"
	"strings"
)

// Tenants write policies, and Cedar's parser bounds nothing. Policies past one of these limits are not parsed.
const (
	// MaxBytes bounds the policies and entities of one vMCP together.
	MaxBytes = 256 << 10
	// MaxPolicies bounds their statements.
	MaxPolicies = 1000
	// MaxDepth bounds nested brackets.
	MaxDepth = 32
	// MaxOperators bounds the operators in one string, and so the depth of its syntax tree.
	MaxOperators = 2000
	// MaxAttributeChain bounds a.b.c, whose tree grows with the square of its length after "has".
	MaxAttributeChain = 16
	// MaxLiteralBytes bounds a quoted string, and so the work of "like".
	MaxLiteralBytes = 2 << 10
)

var (
	limitOfSize    = fmt.Sprintf("%d KiB", MaxBytes>>10)
	limitOfDepth   = fmt.Sprintf("%d nested brackets", MaxDepth)
	limitOfLiteral = fmt.Sprintf("%d KiB for a quoted string", MaxLiteralBytes>>10)
)

// A statementText is a part of a policy string, up to a semicolon, with the comments before it.
type statementText struct {
	text      string
	firstWord string
}

// scan splits a policy string into statements, leaving out empty ones. If the string
// is over a limit, it names that instead.
func scan(policy string) (statements []statementText, overLimit string) {
	var depth, operators, chain, start int
	firstWord := ""
	for at := 0; at < len(policy); {
		token := nextToken(policy[at:])
		at += len(token)
		if isBlank(token) {
			continue
		}
		if firstWord == "" {
			firstWord = token
		}
		switch token {
		case "(", "{":
			depth++
		case "[":
			depth++
			operators++
		case ")", "}", "]":
			depth = max(depth-1, 0)
		case "if", "when", "unless", ".", "!", "-", "+", "*", "&&", "||":
			operators++
		case ";":
			if firstWord != ";" {
				statements = append(statements, statementText{strings.TrimSpace(policy[start:at]), firstWord})
			}
			start = at
			firstWord = ""
		}
		if token == "." {
			chain++
		} else if !isWordByte(token[0]) {
			chain = 0
		}
		switch {
		case depth > MaxDepth:
			return nil, limitOfDepth
		case operators > MaxOperators:
			return nil, fmt.Sprintf("%d operators in one policy", MaxOperators)
		case chain > MaxAttributeChain:
			return nil, fmt.Sprintf("%d attributes in a row", MaxAttributeChain)
		case len(token) > MaxLiteralBytes:
			return nil, limitOfLiteral
		}
	}
	if firstWord != "" {
		statements = append(statements, statementText{strings.TrimSpace(policy[start:]), firstWord})
	}
	return statements, ""
}

// nextToken returns the comment, quoted string, word or symbol with which s starts.
func nextToken(s string) string {
	through := func(end string) string {
		if i := strings.Index(s[2:], end); i >= 0 {
			return s[:2+i+len(end)]
		}
		return s
	}
	end := 1
	switch {
	case strings.HasPrefix(s, "//"):
		return through("\n")
	case strings.HasPrefix(s, "/*"):
		return through("*/")
	case strings.HasPrefix(s, "&&"), strings.HasPrefix(s, "||"):
		end = 2
	case s[0] == '"':
		for end < len(s) && s[end] != '"' {
			if s[end] == '\\' {
				end++
			}
			end++
		}
		end++
	case isWordByte(s[0]):
		for end < len(s) && isWordByte(s[end]) {
			end++
		}
	}
	return s[:min(end, len(s))]
}

func isBlank(token string) bool {
	return strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*") || strings.TrimSpace(token) == ""
}

func isWordByte(c byte) bool {
	return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
