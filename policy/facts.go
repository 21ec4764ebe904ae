package policy

import (
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/tmpltype"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// Input is what Facts are worked out from.
type Input struct {
	Surface *surface.Surface
	// Before is the same vMCP before a change to some other object, or nil.
	Before *surface.Surface
	// Policies are the vMCP's Cedar policies, or nil.
	Policies *authz.Policies
	// Renamed is the same vMCP before a change, to any object, that may rename its tools, or nil.
	Renamed *surface.Surface
	// Untouched are composites whose arguments and templates need not be read,
	// because the caller wants only what a change brings.
	Untouched map[*toolhive.CompositeTool]bool
	// Guardrails are the administrator's, or nil.
	Guardrails *guardrail.Set
	// Mismatches are where the running vMCP is known to differ from Surface.
	Mismatches []tooldiff.Mismatch
	// Only are the rules to run. Nil means all.
	Only []ID
	// OwnText runs only the rules that read the root object's text and need no backend.
	OwnText bool
}

// Facts are all that a rule may read, and no rule may change them. The fields
// that are functions work their answer out once, for every rule that asks.
type Facts struct {
	*surface.Surface
	// before is the same vMCP before a change to some other object, or nil.
	before *surface.Surface
	// scope decides which rules can run.
	scope      scope
	only       []ID
	mismatches []tooldiff.Mismatch
	workflows  []*workflow
	waivers    map[toolhive.Ref]waivers
	// access is what is known of who may call the tools.
	access access

	// guardrails returns what the administrator's guardrails make of the vMCP.
	guardrails func() []guardrail.Result
	// spec returns an object's spec as it was written.
	spec func(toolhive.Ref) *value
	// unknownKeys returns the keys that ToolHive will ignore in the vMCP and the objects that it uses.
	unknownKeys func() []crd.UnknownKey
	// schema unpacks a tool's schema. It returns nil if the tool has none.
	schema func(catalog.Schema) *catalog.Node
	// parameterTypes returns the type of a template's .params.
	parameterTypes func(*parameters) tmpltype.Type
	// bindings returns every call of a tool that has an input schema.
	bindings func() []binding
	// claims returns the safety hints that the runtime checks against the composites' steps.
	claims func() []claim
	// bareNames returns the tools by each name that they have before any prefix.
	bareNames func() map[string][]*surface.Tool
	// pod reads the vMCP's podTemplateSpec.
	pod func() *toolhive.Pod
	// awaited returns what could yet supply a tool name that resolves to nothing.
	awaited func(tool string) awaited
}

// NewFacts reads the composites and waivers of a vMCP. The result is not safe for concurrent use.
func NewFacts(in Input) *Facts {
	facts := &Facts{
		Surface:    in.Surface,
		before:     in.Before,
		scope:      scopeOf(in),
		only:       in.Only,
		mismatches: in.Mismatches,
		waivers:    readWaivers(in.Surface.Config.Objects),
		schema:     memoize(catalog.Schema.Node),
	}
	facts.access = newAccess(facts, in)
	facts.guardrails = sync.OnceValue(func() []guardrail.Result { return in.Guardrails.Judge(in.Surface) })
	facts.unknownKeys = sync.OnceValue(facts.findUnknownKeys)
	facts.workflows = readWorkflows(in.Surface, in.Untouched)
	facts.spec = memoize(facts.readSpec)
	facts.parameterTypes = memoize(parameterTypes)
	facts.bindings = once(facts.findBindings)
	facts.claims = once(facts.findClaims)
	facts.bareNames = once(facts.indexBareNames)
	facts.pod = once(in.Surface.Config.VMCP.Pod)
	facts.awaited = memoize(facts.findAwaited)
	return facts
}

func scopeOf(in Input) scope {
	switch v := in.Surface.Config.VMCP; {
	case in.OwnText:
		return ownText
	case v == nil:
		return withoutVMCP
	case v.Manifest().Malformed != nil:
		return ownText
	default:
		return wholeVMCP
	}
}

// memoize returns a function that calls compute once for each argument.
func memoize[K comparable, V any](compute func(K) V) func(K) V {
	var results map[K]V
	return func(key K) V {
		result, known := results[key]
		if !known {
			result = compute(key)
			if results == nil {
				results = map[K]V{}
			}
			results[key] = result
		}
		return result
	}
}

// once is sync.OnceValue for one goroutine, at a fraction of its cost.
func once[T any](compute func() T) func() T {
	var result T
	return func() T {
		if compute != nil {
			result = compute()
			compute = nil
		}
		return result
	}
}

func (facts *Facts) readSpec(ref toolhive.Ref) *value {
	var spec toolhive.JSON
	for _, obj := range facts.Config.Objects {
		if toolhive.RefTo(obj) == ref {
			spec.Raw = obj.Manifest().Spec()
		}
	}
	return readValue(spec, toolhive.Place{Object: ref, Path: toolhive.SpecPath})
}

// written returns the value that an object's spec has at a place, or nil.
func (facts *Facts) written(place toolhive.Place) *value {
	return facts.spec(place.Object).find(place.Path.Segments()[1:])
}

func (facts *Facts) findUnknownKeys() []crd.UnknownKey {
	var keys []crd.UnknownKey
	for _, obj := range facts.Config.Objects {
		if facts.before != nil && slices.Contains(facts.before.Config.Objects, obj) {
			continue // The change is to another object, so these keys are no news.
		}
		fields := facts.Config.Namespace.Fields(obj.Manifest().Kind)
		keys = append(keys, fields.UnknownKeys(obj)...)
	}
	return keys
}

func (facts *Facts) indexBareNames() map[string][]*surface.Tool {
	tools := map[string][]*surface.Tool{}
	for t := range facts.Tools {
		tools[t.Renamed] = append(tools[t.Renamed], t)
		if t.Renamed != t.Listed.Name {
			tools[t.Listed.Name] = append(tools[t.Listed.Name], t)
		}
	}
	return tools
}
