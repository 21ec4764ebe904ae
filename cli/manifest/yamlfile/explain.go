package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"
)

// explainJSON turns the JSON parser's error into one that names the place and the cause.
func explainJSON(file string, text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return ErrorIn(file, err)
	}
	offset := min(int(syntax.ByteOffset), len(text))
	problem := syntax.Err.Error()
	// The parser stops at a trailing comma, or at the bracket after it.
	if before := bytes.TrimRight(text[:offset], " \t\r\n"); len(before) > 0 && trailingComma.Match(text[len(before)-1:]) {
		offset = len(before) - 1
	}
	rest := bytes.TrimSpace(text[offset:])
	switch {
	case errors.Is(syntax.Err, io.ErrUnexpectedEOF):
		problem = "it ends too soon"
	case trailingComma.Match(rest):
		problem = "there is a comma after the last item"
	case bytes.HasPrefix(rest, []byte("<<<<<<<")):
		problem = "it has a merge conflict"
	}
	return &Error{Position{file, 1, 1}.After(text[:offset]), "not valid JSON: " + problem}
}

var trailingComma = regexp.MustCompile(`^,\s*[}\]]`)

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.+)' referenced`)

// explainYAML does the same for the YAML parser.
func (d *document) explainYAML(err error) error {
	if at, found := d.unquotedTemplate(); found {
		return &Error{at, `not valid YAML: a value that starts with {{ must be in quotes, as in '{{.params.name}}'`}
	}
	if alias := unknownAnchor.FindStringSubmatch(err.Error()); alias != nil {
		// The parser names no line for this.
		at := d.start.After(d.text[:max(bytes.Index(d.text, []byte("*"+alias[1])), 0)])
		return &Error{at, fmt.Sprintf("not valid YAML: there is no anchor &%s, and a text that starts with * must be in quotes", alias[1])}
	}
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	at := Position{File: d.start.File, Line: d.start.Line + max(line, 1) - 1}
	return &Error{at, "not valid YAML: " + parts[2] + invisible(d.text)}
}

var templateStart = regexp.MustCompile(`(?::|-|,|\[)[ \t]*(\{\{)`)

// unquotedTemplate finds a {{ that YAML takes for the start of a mapping. The parser
// blames another line for it, or none.
func (d *document) unquotedTemplate() (at Position, found bool) {
	matches := templateStart.FindAllSubmatchIndex(d.text[:min(len(d.text), maxTemplateSearchBytes)], maxTemplatesTried)
	// The braces are at fault if the text up to them parses with a word in their place, and fails with them.
	for _, match := range matches {
		before := string(d.text[:match[2]])
		for _, closing := range []string{"", "}", "]", "}}", "}]", "}}]"} {
			_, withWord := yaml.YAMLToJSON([]byte(before + "x" + closing))
			_, withBraces := yaml.YAMLToJSON([]byte(before + "{{x}}" + closing))
			if withWord == nil && withBraces != nil {
				return d.start.After(d.text[:match[2]]), true
			}
			if withWord == nil {
				break
			}
		}
	}
	return Position{}, false
}

// These bound the search for an unquoted template, which parses the document again for each candidate.
const (
	maxTemplatesTried      = 200
	maxTemplateSearchBytes = 64 << 10
)

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

// invisible names a likely cause of a syntax error that an editor does not show.
func invisible(text []byte) string {
	switch {
	case tabIndent.Match(text):
		return " (the document is indented with tabs, and YAML takes only spaces)"
	case bytes.ContainsRune(text, '\u00a0'):
		return " (the document has a no-break space, U+00A0, which YAML does not take for a space)"
	default:
		return ""
	}
}
