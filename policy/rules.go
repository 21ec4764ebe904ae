package policy

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// An ID names a rule. Users depend on these.
type ID string

// The rule ids.
const (
	AnnotationContradiction ID = "annotation-contradiction"
	AnnotationHiddenStep    ID = "annotation-hidden-step"
	AnnotationUnverifiable  ID = "annotation-unverifiable"
	CompositeCollision      ID = "composite-collision"
	ToolCollision           ID = "tool-collision"
	StepUnresolved          ID = "step-unresolved"
	InvalidConfig           ID = "invalid-config"
	VisibilityIgnored       ID = "visibility-ignored"
	StepArguments           ID = "step-arguments"
	VisibilityMissing       ID = "visibility-missing"
	Unverified              ID = "unverified"
	OverrideContradiction   ID = "override-contradiction"
	FilterUnmatched         ID = "filter-unmatched"
	WorkloadUnknown         ID = "workload-unknown"
	WorkloadCollision       ID = "workload-collision"
	ToolShadowed            ID = "tool-shadowed"
	ToolName                ID = "tool-name"
	ArgumentType            ID = "argument-type"
	TemplateReference       ID = "template-reference"
	UnknownField            ID = "unknown-field"
	OptimizerWithAuthz      ID = "optimizer-with-authz"
	Exposure                ID = "exposure"
	RestrictionIgnored      ID = "restriction-ignored"
	SettingIgnored          ID = "setting-ignored"
	ToolDropped             ID = "tool-dropped"
	TemplateType            ID = "template-type"
	ClientLimit             ID = "client-limit"
	Guardrail               ID = "guardrail"
	PinMismatch             ID = "pin-mismatch"
	ToolText                ID = "tool-text"
	ServedMismatch          ID = "served-mismatch"
	PolicyUnmatched         ID = "policy-unmatched"
	PolicyBypass            ID = "policy-bypass"
)

// A Rule is one check.
type Rule struct {
	ID      ID
	Default Level
	Summary string
	// Supersedes are the rules that say less of a mistake than this one does. A
	// finding of theirs is dropped if this rule reports the same place or topic, at
	// the same or a higher level.
	Supersedes []ID

	needs scope
	check func(*Facts) []Finding
	// sharesKeys is set for a rule that may report a fault under a sharedKey.
	sharesKeys bool
	// also are further checks that report under the rule's id.
	also []check
}

// A check is one function of a rule, and what it needs before it can run.
type check struct {
	needs scope
	run   func(*Facts) []Finding
}

// A scope is how much a rule needs before it can run.
type scope int

const (
	// ownText rules read one object's own text. A finding of theirs that names
	// no Related object is taken to be proven by that text.
	ownText scope = iota
	// withoutVMCP rules have something to say even of an object that no vMCP uses.
	withoutVMCP
	wholeVMCP
)

// Rules returns every rule, in the order in which findings of one level are shown.
func Rules() []Rule { return slices.Clone(rules) }

var rules = []Rule{
	{
		ID: InvalidConfig, Default: Deny, needs: ownText, check: invalidConfig,
		Summary:    "The operator would not deploy the vMCP, its pod would not start, or a template can never parse.",
		Supersedes: []ID{StepUnresolved},
		also:       []check{{ownText, invalidPolicies}},
	},
	{
		ID: VisibilityIgnored, Default: Deny, needs: ownText, check: visibilityIgnored,
		Summary:    "A restriction was written where it will not apply.",
		Supersedes: []ID{UnknownField, VisibilityMissing},
	},
	{
		ID: RestrictionIgnored, Default: Deny, needs: wholeVMCP, check: restrictionIgnored,
		Summary:    "Authorization or a rate limit was written, and will not apply.",
		Supersedes: []ID{SettingIgnored, UnknownField, PolicyUnmatched},
		also:       []check{{ownText, droppedStatements}, {wholeVMCP, misnamedRestrictions}},
	},
	{
		ID: ToolCollision, Default: Deny, needs: wholeVMCP, check: toolCollision,
		Summary: "Two backend tools end with one name.",
	},
	{
		ID: CompositeCollision, Default: Deny, needs: wholeVMCP, check: compositeCollision,
		Summary: "A composite takes the name of a shown or built-in tool.",
	},
	{
		ID: StepUnresolved, Default: Deny, needs: wholeVMCP, check: stepUnresolved, sharesKeys: true,
		Summary: "A step names no tool.",
	},
	{
		ID: AnnotationContradiction, Default: Deny, needs: wholeVMCP, check: annotationContradiction, sharesKeys: true,
		Summary:    "A composite claims to be safer than its steps.",
		Supersedes: []ID{AnnotationHiddenStep},
	},
	{
		ID: AnnotationHiddenStep, Default: Deny, needs: wholeVMCP, check: annotationHiddenStep, sharesKeys: true,
		Summary: "A composite's safety hint rests on a hidden tool.",
	},
	{
		ID: AnnotationUnverifiable, Default: Warn, needs: wholeVMCP, check: annotationUnverifiable, sharesKeys: true,
		Summary:    "A composite's safety hint rests on a backend that does not answer.",
		Supersedes: []ID{Unverified},
	},
	{
		ID: StepArguments, Default: Deny, needs: wholeVMCP, check: stepArguments,
		Summary: "A tool's input schema refuses a step's arguments.",
	},
	{
		ID: TemplateType, Default: Deny, needs: withoutVMCP, check: templateType,
		Summary: "A template's value does not suit its place, so calls of the composite fail.",
	},
	{
		ID: Guardrail, Default: Deny, needs: wholeVMCP, check: guardrails,
		Summary: "The served tools break one of the administrator's guardrails.",
	},
	{
		ID: PinMismatch, Default: Deny, needs: wholeVMCP, check: pinMismatch,
		Summary: "The served tools differ from those that the vMCP pins.",
	},
	{
		ID: OptimizerWithAuthz, Default: Warn, needs: wholeVMCP, check: optimizerWithAuthz,
		Summary: "The optimizer is combined with Cedar authorization.",
	},
	{
		ID: ServedMismatch, Default: Warn, needs: wholeVMCP, check: servedMismatch,
		Summary: "The running vMCP lists other tools than vmcp-guard predicts.",
	},
	{
		ID: Exposure, Default: Warn, needs: wholeVMCP, check: exposure,
		Summary: "A change to another object makes a vMCP serve tools that nobody chose.",
	},
	{
		ID: PolicyBypass, Default: Warn, needs: wholeVMCP, check: policyBypass,
		Summary: "A composite runs a tool that a forbid or a rate limit covers, and is not covered itself.",
	},
	{
		ID: PolicyUnmatched, Default: Warn, needs: wholeVMCP, check: policyUnmatched,
		Summary: "A Cedar policy or a rate limit names what no request has, or leaves nobody any tool.",
	},
	{
		ID: VisibilityMissing, Default: Warn, needs: wholeVMCP, check: visibilityMissing,
		Summary: "No default visibility is set.",
	},
	{
		ID: ToolDropped, Default: Warn, needs: wholeVMCP, check: toolDropped,
		Summary: "The vMCP loses a tool or a whole backend.",
	},
	{
		ID: OverrideContradiction, Default: Warn, needs: wholeVMCP, check: overrideContradiction,
		Summary: "An override's hint is safer than what the backend declares.",
	},
	{
		ID: ToolText, Default: Warn, needs: wholeVMCP, check: toolText,
		Summary: "A served tool's text has characters that a reviewer cannot see.",
	},
	{
		ID: WorkloadUnknown, Default: Warn, needs: wholeVMCP, check: workloadUnknown,
		Summary: "A setting names no backend of the vMCP.",
	},
	{
		ID: WorkloadCollision, Default: Warn, needs: wholeVMCP, check: workloadCollision,
		Summary:    "Two backends share a name, or a backend and the vMCP do.",
		Supersedes: []ID{ToolCollision},
	},
	{
		ID: SettingIgnored, Default: Warn, needs: withoutVMCP, check: settingIgnored,
		Summary:    "ToolHive overwrites a setting, or never reads it.",
		Supersedes: []ID{UnknownField},
	},
	{
		ID: UnknownField, Default: Warn, needs: ownText, check: unknownField,
		Summary: "ToolHive will ignore a key.",
	},
	{
		ID: Unverified, Default: Warn, needs: withoutVMCP, check: unverified, sharesKeys: true,
		Summary:    "A check could not be made, or a reference is not there yet.",
		Supersedes: []ID{WorkloadUnknown},
		also:       []check{{withoutVMCP, uncheckedPolicies}},
	},
	{
		ID: ToolShadowed, Default: Warn, needs: wholeVMCP, check: toolShadowed,
		Summary: "Under priority, a tool loses its name by accident.",
	},
	{
		ID: FilterUnmatched, Default: Warn, needs: withoutVMCP, check: filterUnmatched,
		Summary: "A filter entry or override key matches no tool.",
	},
	{
		ID: TemplateReference, Default: Warn, needs: withoutVMCP, check: templateReference,
		Summary: "A template reads a value that may not be there.",
	},
	{
		ID: ArgumentType, Default: Warn, needs: wholeVMCP, check: argumentType,
		Summary: "An argument will reach the tool with the wrong type, or is not in its schema.",
	},
	{
		ID: ClientLimit, Default: Warn, needs: wholeVMCP, check: clientLimit,
		Summary: "Common clients or model APIs would refuse the tool list.",
	},
	{
		ID: ToolName, Default: Warn, needs: wholeVMCP, check: toolName,
		Summary: "Model APIs would refuse a served name.",
	},
}

// position returns the rule's place in rules, or -1.
func (id ID) position() int {
	if position, known := positions[id]; known {
		return position
	}
	return -1
}

var positions = func() map[ID]int {
	positions := map[ID]int{}
	for i := range rules {
		positions[rules[i].ID] = i
	}
	return positions
}()

func (id ID) rule() *Rule { return &rules[id.position()] }

// Default returns the rule's level where no administrator has set one.
func (id ID) Default() Level { return id.rule().Default }

// ParseID checks a rule id. The error lists the valid ones.
func ParseID(name string) (ID, error) {
	if ID(name).position() >= 0 {
		return ID(name), nil
	}
	var valid []string
	for _, r := range rules {
		valid = append(valid, string(r.ID))
	}
	slices.Sort(valid)
	guess := ""
	if near, _ := text.Nearest(name, slices.Values(valid)); near != "" {
		guess = fmt.Sprintf(" (did you mean %q?)", near)
	}
	return "", fmt.Errorf("%s is not a rule id%s; the valid ones are %s", text.Quote(name), guess, strings.Join(valid, ", "))
}
