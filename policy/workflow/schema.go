// The JSON Schemas that users write are judged by the library that ToolHive judges them with.

package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/xeipuuv/gojsonschema"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/limits"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// These limit one schema. The library's work grows with the square of a list's length.
	maxSchemaBytes  = 64 << 10
	maxSchemaValues = 2000
	// schemaBudget is how many values and instructions of patterns are compiled for one vMCP.
	schemaBudget = 200_000
)

// A SchemaVerdict is what ToolHive makes of a schema. The zero value means that it accepts it.
type SchemaVerdict struct {
	// Problem is a clause that says why it refuses the schema.
	Problem string
	// Unchecked is a clause that says why that is not known.
	Unchecked string
}

// A schemaJudge judges the schemas of one vMCP, within one budget.
type schemaJudge struct{ spent int }

// judge takes a schema that may be absent.
func (j *schemaJudge) judge(schema toolhive.JSON) SchemaVerdict {
	if len(schema.Raw) == 0 {
		return SchemaVerdict{}
	}
	values := toolhive.CountValues(schema.Raw)
	if len(schema.Raw) > maxSchemaBytes || values > maxSchemaValues {
		return SchemaVerdict{Unchecked: fmt.Sprintf("it is over the limit of %d KiB or %d values", maxSchemaBytes>>10, maxSchemaValues)}
	}
	// A schema may be any JSON. ToolHive, too, reads its numbers as float64.
	var document any
	if err := json.Unmarshal(schema.Raw, &document, jsonutil.Lenient); err != nil {
		return SchemaVerdict{Problem: "it has a number that is too large"}
	}
	var found survey
	found.visit(document)
	instructions, affordable := limits.SizeOfPatterns(found.patterns)
	cost := values + instructions
	switch {
	case found.refersElsewhere:
		return SchemaVerdict{Unchecked: errExternal.Error()}
	case !affordable:
		return SchemaVerdict{Unchecked: "its patterns are too large"}
	case !j.spend(cost):
		return SchemaVerdict{Unchecked: "the vMCP's schemas are too much work to compile"}
	case compile(document) == nil:
		return SchemaVerdict{}
	}
	if v, want := misfit(tree.Read(schema, toolhive.Place{})); v != nil {
		return SchemaVerdict{Problem: fmt.Sprintf("%s must be %s, not %s", v.Place.Path, want, v)}
	}
	return SchemaVerdict{Problem: j.describeFault(document, cost)}
}

func (j *schemaJudge) spend(cost int) bool {
	j.spent += cost
	return j.spent <= schemaBudget
}

// describeFault says why a document does not compile. The library reports whichever fault it
// meets first, in no fixed order, so the document is first cut down to one.
func (j *schemaJudge) describeFault(document any, cost int) string {
	at := isolateFault(document, nil, func() bool { return !j.spend(cost) || compile(document) != nil })
	err := compile(document)
	if j.spent > schemaBudget || err == nil {
		return "it does not compile"
	}
	problem := text.Plain(err.Error(), 160)
	if strings.Contains(problem, "regex") {
		problem += " (its patterns are Go's, which have no lookaround and no backreferences)"
	}
	if at == nil {
		return problem
	}
	return fmt.Sprintf("in %s, %s", at, problem)
}

// isolateFault empties each mapping within a part of a document, unless the document
// needs it to fail. It returns the path of the innermost mapping that is needed.
func isolateFault(part any, path *toolhive.Path, fails func() bool) *toolhive.Path {
	members, _ := part.(map[string]any)
	innermost := path
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(members))) {
		member, isMapping := members[key].(map[string]any)
		if !isMapping {
			continue
		}
		members[key] = map[string]any{}
		// The names of definitions stay, since a reference to one that is gone would be a new fault.
		if key == "$defs" || key == "definitions" {
			members[key] = emptied(member)
		}
		if !fails() {
			members[key] = member
			innermost = isolateFault(member, path.Child(key), fails)
		}
	}
	return innermost
}

func emptied(definitions map[string]any) map[string]any {
	names := map[string]any{}
	for name := range definitions {
		names[name] = map[string]any{}
	}
	return names
}

// A survey is what must be known of a schema before it is compiled.
type survey struct {
	// patterns has every string that the library may compile as one.
	patterns []string
	// refers is set if it has a $ref, and refersElsewhere if that names another document.
	refers, refersElsewhere bool
}

func (s *survey) visit(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.visit(item)
		}
	case map[string]any:
		if pattern, isString := value["pattern"].(string); isString {
			s.patterns = append(s.patterns, pattern)
		}
		byPattern, _ := value["patternProperties"].(map[string]any)
		s.patterns = slices.AppendSeq(s.patterns, maps.Keys(byPattern))
		if reference, isString := value["$ref"].(string); isString {
			s.refers = true
			s.refersElsewhere = s.refersElsewhere || !strings.HasPrefix(reference, "#")
		}
		for _, member := range value {
			s.visit(member)
		}
	}
}

var errExternal = errors.New("it refers to another document, which ToolHive fetches and vmcp-guard never does")

// RequireSelfContained fails if ToolHive might fetch a URL or read a file to compile a schema.
func RequireSelfContained(schema toolhive.JSON) error {
	if len(schema.Raw) == 0 {
		return nil
	}
	var document any
	if json.Unmarshal(schema.Raw, &document, jsonutil.Lenient) != nil {
		return errors.New("it has a number that is too large")
	}
	var found survey
	found.visit(document)
	switch {
	case found.refersElsewhere:
		return errExternal
	case found.refers && compile(document) != nil:
		// Under an $id, even a reference that starts with # can lead to another document.
		return errors.New("it has a $ref, and does not compile by itself")
	default:
		return nil
	}
}

// compile never loads another document.
func compile(document any) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the library that reads it fails: %v", fault)
		}
	}()
	_, err = gojsonschema.NewSchema(offlineLoader{gojsonschema.NewGoLoader(document)})
	return err
}

// An offlineLoader gives the library a document, and fails for any other that this refers to.
type offlineLoader struct{ gojsonschema.JSONLoader }

func (offlineLoader) LoaderFactory() gojsonschema.JSONLoaderFactory { return externalDocument{} }

// externalDocument is the loader of every other document, and its own factory.
type externalDocument struct{ gojsonschema.JSONLoader }

func (d externalDocument) New(string) gojsonschema.JSONLoader { return d }

func (externalDocument) LoadJSON() (any, error) { return nil, errExternal }
