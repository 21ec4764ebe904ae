// The arguments with which a composite's step calls its tool.

package authz

import (
	"maps"
	"regexp"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// PresenceSuffix ends the only attribute that Cedar gets of an argument which is a list, a mapping or null.
const PresenceSuffix = "_present"

// stepArguments are what Cedar would be told of a step's arguments, if ToolHive asked it. The keys lack their prefix.
type stepArguments map[string]stepArgument

// A stepArgument that is neither constant nor passed on may have any value.
type stepArgument struct {
	constant cedar.Value
	// passedOn is set if it is the composite's own argument of the same name.
	passedOn bool
}

var onlyParameter = regexp.MustCompile(`^\{\{-?\s*\.params\.(\w+)\s*-?\}\}$`)

func argumentsOf(call *surface.Call) stepArguments {
	var written map[string]any
	_ = json.Unmarshal(call.Arguments.Raw, &written, jsonutil.Lenient) // What is not a mapping gives no argument.
	arguments := stepArguments{}
	for name, value := range written {
		switch v := value.(type) {
		case string:
			arguments[name] = textArgument(name, v)
		case bool:
			arguments[name] = stepArgument{constant: cedar.Boolean(v)}
		case float64:
			arguments[name] = stepArgument{}
			if decimal, err := cedar.NewDecimalFromFloat(v); err == nil {
				arguments[name] = stepArgument{constant: decimal}
			}
		default:
			arguments[name+PresenceSuffix] = stepArgument{constant: cedar.True}
		}
	}
	return arguments
}

func textArgument(name, text string) stepArgument {
	if !strings.Contains(text, "{{") && len(text) <= MaxLiteralBytes {
		return stepArgument{constant: cedar.String(text)}
	}
	parameter := onlyParameter.FindStringSubmatch(text)
	return stepArgument{passedOn: parameter != nil && parameter[1] == name}
}

// policyOnStep returns how a policy would end for a step's call of a tool. Without a step, the arguments are the caller's own.
func (e *evaluator) policyOnStep(p *Policy, tool Tool, step stepArguments) outcomes {
	e.step = step
	defer func() { e.step = nil }()
	return e.policy(p, tool)
}

// stepTerm evaluates a term that reads arguments, for the step. It ends as it does for the
// composite only if the step passes all of those on.
func (e *evaluator) stepTerm(t *term) outcomes {
	constants := cedar.RecordMap{}
	passedOn, known := 0, !t.readsWholeContext && t.reads&e.open == theArguments
	for _, name := range t.arguments {
		switch argument, given := e.step[name]; {
		case argument.passedOn:
			passedOn++
			known = false
		case argument.constant != nil:
			constants[cedar.String(ArgumentPrefix+name)] = argument.constant
		case given:
			known = false
		}
	}
	switch {
	case passedOn == len(t.arguments) && !t.readsWholeContext:
		return e.openTerm(t)
	case known:
		e.arguments = constants
		defer func() { e.arguments = nil }()
		e.stepsLeft -= stepsPerTool + e.principal.Attributes.Len()
		return e.askCedar(t).outcome
	default:
		return isTrue | isFalse
	}
}

// withArguments adds the arguments of the request to some attributes.
func (e *evaluator) withArguments(attributes cedar.Record) cedar.Record {
	if len(e.arguments) == 0 {
		return attributes
	}
	all := maps.Clone(e.arguments)
	maps.Insert(all, attributes.All())
	return cedar.NewRecord(all)
}
