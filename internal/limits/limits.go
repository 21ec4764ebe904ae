// Package limits checks a value against the JSON Schema keywords that bound it, such
// as enum, maximum and pattern. Tenants write those, so it bounds the memory that
// they compile to and the work of checking them, and says when it has not checked.
package limits

import (
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// The reasons for which a value is not checked, as clauses.
var (
	ErrTooLarge = errors.New("the schema's enum, pattern or numbers are too large to check")
	ErrBudget   = errors.New("the vMCP's arguments are too much work to check")
)

// Budget is the work that one Checker may do, in units of roughly ten nanoseconds.
const Budget = 30_000_000

// The cost of each kind of work, in those units.
const (
	costPerSchema      = 5_000
	costPerSchemaByte  = 50
	costPerPatternByte = 500
	costPerInstruction = 100
	costPerEnumByte    = 4
)

// A Checker checks values within one Budget. It compiles each schema once.
// The zero value is ready, for one goroutine.
type Checker struct {
	spent int
	seen  map[string]*compiled
}

// Spend charges for work, and reports whether the budget covers it.
func (c *Checker) Spend(work int) bool {
	if work > Budget-c.spent {
		return false
	}
	c.spent += work
	return true
}

// Violations returns how an instance breaks the keywords of a JSON object, which hold
// no $ref. Keywords that are not valid JSON Schema allow anything.
func (c *Checker) Violations(keywords string, instance any) ([]*jsonschema.ValidationError, error) {
	if keywords == "" {
		return nil, nil
	}
	limits, err := c.compile(keywords)
	if err != nil || limits.schema == nil {
		return nil, err
	}
	s, _ := instance.(string)
	if !c.Spend(costPerEnumByte*len(keywords) + (limits.instructions+1)*len(s)) {
		return nil, ErrBudget
	}
	return violations(limits.schema, instance), nil
}

func (c *Checker) compile(keywords string) (*compiled, error) {
	if len(keywords) > maxKeywordBytes {
		return nil, ErrTooLarge
	}
	if limits := c.seen[keywords]; limits != nil {
		return limits, limits.err
	}
	work := costPerSchema + costPerSchemaByte*len(keywords)
	if strings.Contains(keywords, `"pattern"`) {
		work += costPerPatternByte * min(len(keywords), maxPatternBytes)
	}
	// The size of a pattern is known only once it is parsed, so the largest must be affordable.
	if work+costPerInstruction*maxInstructions > Budget-c.spent {
		return nil, ErrBudget
	}
	limits := compile(keywords)
	c.Spend(work + costPerInstruction*limits.instructions)
	if c.seen == nil {
		c.seen = map[string]*compiled{}
	}
	c.seen[keywords] = limits
	return limits, limits.err
}

// violations returns the innermost errors of a validation.
func violations(schema *jsonschema.Schema, instance any) []*jsonschema.ValidationError {
	if root, refused := errors.AsType[*jsonschema.ValidationError](schema.Validate(instance)); refused {
		return leaves(root)
	}
	return nil
}

func leaves(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(err.Causes) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	var all []*jsonschema.ValidationError
	for _, cause := range err.Causes {
		all = append(all, leaves(cause)...)
	}
	return all
}

var english = message.NewPrinter(language.English)

// Describe says what a violation is, in bounded text.
func Describe(err *jsonschema.ValidationError) string {
	return text.Plain(err.ErrorKind.LocalizedString(english), 240)
}
