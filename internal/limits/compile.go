package limits

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// Limits on what is compiled.
const (
	maxKeywordBytes = 64 << 10
	maxPatternBytes = 2 << 10
	maxInstructions = 20_000
	// The library holds numbers as exact fractions, so 1e-999999999 would take gigabytes.
	maxNumberBytes   = 64
	maxExponentBytes = len("e+308")
)

// compiled is one set of keywords, ready for use.
type compiled struct {
	// schema is nil if the keywords are invalid, or err is set.
	schema *jsonschema.Schema
	err    error
	// instructions estimates the size of the compiled pattern.
	instructions int
}

func compile(keywords string) *compiled {
	var fields struct {
		Pattern jsontext.Value `json:"pattern"`
	}
	if json.Unmarshal([]byte(keywords), &fields, jsonutil.Lenient) != nil {
		return &compiled{}
	}
	var pattern string
	_ = json.Unmarshal(fields.Pattern, &pattern, jsonutil.Lenient) // Any other value is never compiled.
	instructions := patternSize(pattern)
	if instructions > maxInstructions || hasHugeNumber(keywords) {
		return &compiled{err: ErrTooLarge}
	}
	return &compiled{schema: compileSchema(jsonschema.NewCompiler(), keywords), instructions: instructions}
}

// compileSchema returns nil for a schema that the library cannot use. It never loads anything.
func compileSchema(compiler *jsonschema.Compiler, keywords string) *jsonschema.Schema {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(keywords))
	if err != nil {
		return nil
	}
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	const url = "urn:schema"
	if compiler.AddResource(url, doc) != nil {
		return nil
	}
	schema, _ := compiler.Compile(url)
	return schema
}

func hasHugeNumber(keywords string) bool {
	dec := jsontext.NewDecoder(strings.NewReader(keywords), jsonutil.Lenient)
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() != jsontext.KindNumber {
			continue
		}
		digits := token.String()
		exponent := strings.IndexAny(digits, "eE")
		if len(digits) > maxNumberBytes || exponent >= 0 && len(digits)-exponent > maxExponentBytes {
			return true
		}
	}
}

// A pattern that ignores case over a wide range of characters is slow even to parse.
var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	beyondASCII = regexp.MustCompile(`[^\x00-\x7f]|\\[pP]|\\x\{`)
)

// patternSize estimates the instructions of a pattern without compiling it. Past
// maxInstructions the estimate means only that there are too many.
func patternSize(pattern string) int {
	if len(pattern) > maxPatternBytes || ignoresCase.MatchString(pattern) && beyondASCII.MatchString(pattern) {
		return maxInstructions + 1
	}
	if unicodeClasses := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`); unicodeClasses > 32 {
		return maxInstructions + 1 // Each is a table that the parser copies and sorts.
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || pattern == "" {
		return 0
	}
	return expandedSize(parsed)
}

func expandedSize(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	if re.Op == syntax.OpCharClass {
		size = 1 + len(re.Rune)/8
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return min(size, maxInstructions+1)
}

// SizeOfPatterns estimates the instructions of some patterns, and reports whether so many may be compiled.
func SizeOfPatterns(patterns []string) (instructions int, affordable bool) {
	for _, pattern := range patterns {
		instructions += patternSize(pattern)
		if instructions > maxInstructions {
			return instructions, false
		}
	}
	return instructions, true
}
