// The part of invalid-config that reads a composite's steps.

package composite

import (
	"fmt"
	"go/token"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// The runtime's limits.
const (
	maxParallel   = 50
	maxIterations = 1000
)

// isToolReference reports whether name matches ^[a-zA-Z0-9][a-zA-Z0-9._-]*$.
func isToolReference(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], "._-") && text.IsWord(strings.ReplaceAll(name, ".", ""))
}

// A compositeCheck is invalid-config at work on one composite.
type compositeCheck struct {
	*workflow.Workflow
	found *finding.Report
	specs *facts.Specs
}

func (w compositeCheck) fatal(place toolhive.Place, problem, remedy string, fixes ...finding.Fix) {
	w.found.Add(finding.Fatal(place, w.Address(place), problem, remedy, fixes...))
}

// fatalAndMasking is fatal for a fault that keeps the rest of a step from being checked.
func (w compositeCheck) fatalAndMasking(place toolhive.Place, problem, remedy string) {
	f := finding.Fatal(place, w.Address(place), problem, remedy)
	f.Masks = true
	w.found.Add(f)
}

func (w compositeCheck) notOneOf(place toolhive.Place, written, what string, words ...string) {
	f := finding.NotOneOf(w.found, place, written, what, words...)
	f.Key = w.Address(place)
	w.found.Add(f)
}

// Invalid reports the composites with which the vMCP would not start.
func Invalid(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, w := range facts.Workflows {
		checkComposite(&r, facts.Specs, w)
	}
	return r.Findings()
}

func checkComposite(r *finding.Report, specs *facts.Specs, composite *workflow.Workflow) {
	w := compositeCheck{composite, r, specs}
	name := text.Quote(composite.Name)
	if w.Name == "" {
		w.fatal(w.Place.Child("name"), "the composite has no name.", "Give it one.")
	}
	if w.Description == "" {
		w.fatal(w.Place.Child("description"), name+" has no description.", "Add one: it is what a model reads to choose the tool.")
	}
	if problem := w.Params.Problem; problem != "" {
		w.fatalAndMasking(w.Place.Child("parameters"), "the parameters are not a JSON Schema of an object: "+problem+".",
			"Write them as {type: object, properties: {NAME: {type: string}}, required: [NAME]}.")
	}
	w.reportUnchecked(w.Params.SchemaVerdict, w.Place.Child("parameters"))
	steps := w.Place.Child("steps")
	switch {
	case len(w.Steps) == 0:
		w.fatal(steps, name+" has no steps.", "Add one, or remove the composite.")
	case len(w.Steps) > workflow.MaxSteps:
		w.fatal(steps, fmt.Sprintf("%s has %d steps, and the limit is %d.", name, len(w.Steps), workflow.MaxSteps), "Split it, or use forEach.")
	}
	for i := range w.Steps {
		w.checkStep(i, steps.At(i))
	}
	w.checkCycles(steps)
	w.checkOutput()
}

func (w compositeCheck) checkStep(i int, place toolhive.Place) {
	step := &w.Steps[i]
	if step.ID == "" {
		w.fatal(place.Child("id"), "the step has no id.", "Give it one.")
	} else if w.IDs[step.ID] != i {
		w.fatal(place.Child("id"), fmt.Sprintf("an earlier step also has the id %s.", text.Quote(step.ID)), "Give each step its own.")
	}
	for j, id := range step.DependsOn {
		if _, known := w.IDs[id]; !known {
			at := place.Child("dependsOn").At(j)
			near := w.found.Suggest(id, w.otherIDs(step))
			w.fatal(at, fmt.Sprintf("no step of %s has the id %s.", text.Quote(w.Name), text.Quote(id)),
				near.Or("Name a step, or remove the dependency."), near.AsValue(at)...)
		}
	}
	if defaults := step.DefaultResults.Raw; len(defaults) > 0 && defaults.Kind() != jsontext.KindBeginObject {
		f := finding.OperatorStops.At(place.Child("defaultResults"), "the default results are not a mapping.", "Write them as FIELD: VALUE.")
		f.Key = w.Address(f.Place)
		f.Masks = true
		w.found.Add(f)
	}
	w.checkSchema(w.StepSchemas[i], place.Child("schema"))
	switch onError := step.OnError; {
	case !slices.Contains([]string{"", "abort", "continue", "retry"}, onError.Action):
		w.notOneOf(place.Child("onError").Child("action"), onError.Action, "an action", "abort", "continue", "retry")
	case onError.Action == "retry" && onError.RetryCount < 1:
		w.reportNoRetries(place.Child("onError"))
	}
	switch {
	case step.Is(toolhive.StepTool):
		w.checkCall(step, place)
	case step.Is(toolhive.StepElicitation):
		w.checkElicitation(step, place)
	case step.Is(toolhive.StepForEach):
		w.checkLoop(step, place)
	default:
		w.notOneOf(place.Child("type"), step.Type, "a type of step", toolhive.StepTool, toolhive.StepElicitation, toolhive.StepForEach)
	}
}

// otherIDs yields the ids that a step could depend on.
func (w compositeCheck) otherIDs(step *toolhive.Step) iter.Seq[string] {
	return func(yield func(string) bool) {
		for id := range w.IDs {
			if id != step.ID && !yield(id) {
				return
			}
		}
	}
}

func (w compositeCheck) checkCall(step *toolhive.Step, place toolhive.Place) {
	if step.Tool == "" {
		w.fatalAndMasking(place.Child("tool"), "a step of type tool, which is the default, names no tool.", "Name one, or set the step's type.")
	} else if !isToolReference(step.Tool) {
		w.fatal(place.Child("tool"), text.Quote(step.Tool)+" has characters that a step's tool may not have.",
			"Use only letters, digits, dots, hyphens and underscores; an override can rename a tool that has others.")
	}
	if !w.Arguments[step].IsObject() {
		w.fatalAndMasking(place.Child("arguments"), "the arguments are not a mapping.", "Write them as NAME: VALUE.")
	}
}

const describeAnswer = "Describe the answer, such as {type: object, properties: {confirm: {type: boolean}}}."

func (w compositeCheck) checkSchema(verdict workflow.SchemaVerdict, place toolhive.Place) {
	if verdict.Problem != "" {
		w.fatal(place, "this is not a JSON Schema: "+verdict.Problem+".", describeAnswer)
	}
	w.reportUnchecked(verdict, place)
}

func (w compositeCheck) reportUnchecked(verdict workflow.SchemaVerdict, place toolhive.Place) {
	if verdict.Unchecked != "" && verdict.Problem == "" {
		w.found.Add(finding.Finding{
			Place: place, Key: w.Address(place), Doubt: &finding.Doubt{NoEvidence: true},
			Message: "it is not known whether ToolHive accepts this schema: " + verdict.Unchecked + ".",
		})
	}
}

func (w compositeCheck) checkElicitation(step *toolhive.Step, place toolhive.Place) {
	if step.Message == "" {
		w.fatal(place.Child("message"), "the elicitation has no message.", "Add the question to put to the user.")
	}
	if schema := tree.Read(step.Schema, toolhive.Place{}); schema.IsObject() && len(schema.Children) == 0 {
		w.fatal(place.Child("schema"), "the elicitation has no schema.", describeAnswer)
	}
	checkAnswer := func(field, action string) {
		if actions := []string{"abort", "continue", "skip_remaining"}; action != "" && !slices.Contains(actions, action) {
			w.notOneOf(place.Child(field).Child("action"), action, "an action", actions...)
		}
	}
	checkAnswer("onDecline", step.OnDecline.Action)
	checkAnswer("onCancel", step.OnCancel.Action)
}

func (w compositeCheck) checkLoop(step *toolhive.Step, place toolhive.Place) {
	if step.Tool != "" {
		w.fatal(place.Child("tool"), "a forEach step may not have a tool of its own.", "Move it into the inner step, under step.")
	}
	if step.Message != "" {
		w.fatal(place.Child("message"), "a forEach step may not have a message.", "Remove it.")
	}
	if step.Collection == "" {
		w.fatal(place.Child("collection"), "the forEach step has no collection.", `Add one that yields a JSON array, such as "{{json .params.items}}".`)
	}
	if name := step.ItemVar; name == "index" || name != "" && !token.IsIdentifier(name) && !token.IsKeyword(name) {
		w.fatal(place.Child("itemVar"), text.Quote(name)+" cannot name a loop's item.", `Use an identifier other than "index", such as "item".`)
	}
	limit := func(field string, value, most int) {
		if value < 0 {
			w.fatal(place.Child(field), fmt.Sprintf("%d is negative.", value), "Remove it, to get the default.")
		}
		if value > most {
			w.fatal(place.Child(field), fmt.Sprintf("%d is over the limit of %d.", value, most), "Lower it.")
		}
	}
	limit("maxParallel", step.MaxParallel, maxParallel)
	limit("maxIterations", step.MaxIterations, maxIterations)
	inner := place.Child("step")
	if step.Caller() == nil {
		w.fatalAndMasking(inner, "a forEach step needs an inner step of type tool.", "Add step: {id: ID, tool: TOOL}.")
		return
	}
	if step.Step.ID == "" {
		w.fatal(inner.Child("id"), "the inner step has no id.", "Give it one.")
	}
	w.checkCall(step.Step, inner)
}

// checkCycles reports the steps that can never start, because they wait on one another.
func (w compositeCheck) checkCycles(steps toolhive.Place) {
	const onPath, done = 1, 2
	state := make([]int8, len(w.Steps))
	var path []string
	var visit func(i int) (cyclic bool)
	visit = func(i int) bool {
		id := w.Steps[i].ID
		if state[i] == onPath {
			loop := path[slices.Index(path, id):]
			w.found.Add(finding.Fatal(steps.At(i).Child("dependsOn"), finding.Key(w.Identity, "cycle"),
				fmt.Sprintf("%s %s in a dependency cycle.", text.QuoteAll(loop), text.Agree(len(loop), "is", "are")), "Remove one of the dependencies."))
		}
		if state[i] != 0 {
			return state[i] == onPath
		}
		state[i] = onPath
		path = append(path, id)
		for _, dependency := range w.Steps[i].DependsOn {
			if j, known := w.IDs[dependency]; known && visit(j) {
				return true
			}
		}
		state[i] = done
		path = path[:len(path)-1]
		return false
	}
	for i := range w.Steps {
		if visit(i) {
			return
		}
	}
}

// reportNoRetries takes the place of a step's onError.
func (w compositeCheck) reportNoRetries(place toolhive.Place) {
	const problem = "retry needs a retryCount of at least 1."
	misspelt := place.Child(toolhive.MisspeltRetryCount)
	if !w.found.Full() && w.specs.IsUnknownKey(misspelt) {
		w.fatal(place, problem, "Write retryCount in place of maxRetries, which ToolHive does not read.",
			w.specs.RenameKey(misspelt, finding.Suggestion{Name: "retryCount", Certain: true})...)
		return
	}
	w.fatal(place, problem, "Add retryCount: 3, for example.", finding.PossibleFix(finding.Set(place.Child("retryCount"), 3))...)
}
