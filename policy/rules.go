package policy

import (
	"vmcp-guard.dev/vmcp-guard/policy/rules/access"
	"vmcp-guard.dev/vmcp-guard/policy/rules/client"
	"vmcp-guard.dev/vmcp-guard/policy/rules/composite"
	"vmcp-guard.dev/vmcp-guard/policy/rules/deploy"
	"vmcp-guard.dev/vmcp-guard/policy/rules/hints"
	"vmcp-guard.dev/vmcp-guard/policy/rules/naming"
	"vmcp-guard.dev/vmcp-guard/policy/rules/template"
	"vmcp-guard.dev/vmcp-guard/policy/rules/unchecked"
	"vmcp-guard.dev/vmcp-guard/policy/rules/visibility"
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

// rules are in the order in which findings of one level are shown.
var rules = []Rule{
	{
		ID: InvalidConfig, Default: Deny, alwaysRuns: true,
		Summary:    "The operator would not deploy the vMCP, its pod would not start, or a template can never parse.",
		Supersedes: []ID{StepUnresolved, Unverified},
		checks:     []check{{ownText, deploy.InvalidConfig}, {ownText, composite.Invalid}, {ownText, template.Invalid}, {ownText, access.InvalidPolicies}, {ownText, visibility.UnknownFieldInFile}},
	},
	{
		ID: VisibilityIgnored, Default: Deny, JudgesKeys: true,
		Summary:    "A restriction was written where it will not apply.",
		Supersedes: []ID{UnknownField, VisibilityMissing},
		checks:     []check{{ownText, visibility.Ignored}},
	},
	{
		ID: RestrictionIgnored, Default: Deny,
		Summary:    "Authorization or a rate limit was written, and will not apply.",
		Supersedes: []ID{SettingIgnored, UnknownField, PolicyUnmatched},
		checks: []check{
			{wholeVMCP, access.RestrictionIgnored}, {ownText, access.DroppedStatements}, {wholeVMCP, access.MisnamedRestrictions},
			{wholeVMCP, access.AbsentArguments}, {ownText, access.IgnoredAnswers},
		},
	},
	{
		ID: ToolCollision, Default: Deny, HoldsOnOldReleases: true, EndsWithABackend: true,
		Summary: "Two backend tools end with one name.",
		checks:  []check{{wholeVMCP, naming.ToolCollision}},
	},
	{
		ID: CompositeCollision, Default: Deny, HoldsOnOldReleases: true, EndsWithABackend: true,
		Summary: "A composite takes the name of a shown or built-in tool.",
		checks:  []check{{wholeVMCP, naming.CompositeCollision}},
	},
	{
		ID: StepUnresolved, Default: Deny, HoldsOnOldReleases: true, EndsWithAFurtherTool: true,
		Summary: "A step names no tool.",
		checks:  []check{{wholeVMCP, composite.StepUnresolved}},
	},
	{
		ID: AnnotationContradiction, Default: Deny,
		Summary:    "A composite claims to be safer than its steps.",
		Supersedes: []ID{AnnotationHiddenStep},
		checks:     []check{{wholeVMCP, hints.AnnotationContradiction}},
	},
	{
		ID: AnnotationHiddenStep, Default: Deny,
		Summary: "A composite's safety hint rests on a hidden tool.",
		checks:  []check{{wholeVMCP, hints.AnnotationHiddenStep}},
	},
	{
		ID: AnnotationUnverifiable, Default: Warn, NotChecked: true,
		Summary:    "A composite's safety hint rests on a backend that does not answer.",
		Supersedes: []ID{Unverified},
		checks:     []check{{wholeVMCP, hints.AnnotationUnverifiable}},
	},
	{
		ID: StepArguments, Default: Deny,
		Summary: "A tool's input schema refuses a step's arguments.",
		checks:  []check{{wholeVMCP, composite.StepArguments}},
	},
	{
		ID: TemplateType, Default: Deny,
		Summary: "A template's value does not suit its place, so calls of the composite fail.",
		checks:  []check{{withoutVMCP, template.Type}},
	},
	{
		ID: Guardrail, Default: Deny, HoldsOnOldReleases: true, BindsTenants: true,
		Summary: "The served tools break one of the administrator's guardrails.",
		checks:  []check{{wholeVMCP, access.Guardrails}, {ownText, access.GuardrailsOnUnreadSpecs}},
	},
	{
		ID: PinMismatch, Default: Deny, AwaitsReview: true,
		Summary: "The served tools differ from those that the vMCP pins.",
		checks:  []check{{wholeVMCP, access.PinMismatch}},
	},
	{
		ID: OptimizerWithAuthz, Default: Warn,
		Summary: "The optimizer is combined with Cedar authorization.",
		checks:  []check{{wholeVMCP, deploy.OptimizerWithAuthz}},
	},
	{
		ID: ServedMismatch, Default: Warn, AsksTheVMCP: true,
		Summary: "The running vMCP lists other tools than vmcp-guard predicts.",
		checks:  []check{{wholeVMCP, client.ServedMismatch}},
	},
	{
		ID: Exposure, Default: Warn, OnlyOfChanges: true,
		Summary: "A change to another object makes a vMCP serve tools that nobody chose.",
		checks:  []check{{wholeVMCP, visibility.Exposure}},
	},
	{
		ID: PolicyBypass, Default: Warn,
		Summary: "A composite runs a tool that a forbid or a rate limit covers, and is not covered itself.",
		checks:  []check{{wholeVMCP, access.PolicyBypass}},
	},
	{
		ID: PolicyUnmatched, Default: Warn,
		Summary: "A Cedar policy or a rate limit names what no request has, or leaves nobody any tool.",
		checks:  []check{{wholeVMCP, access.PolicyUnmatched}},
	},
	{
		ID: VisibilityMissing, Default: Warn, FixHidesNewcomers: true,
		Summary: "No default visibility is set.",
		checks:  []check{{wholeVMCP, visibility.Missing}},
	},
	{
		ID: ToolDropped, Default: Warn,
		Summary: "The vMCP loses a tool or a whole backend.",
		checks:  []check{{wholeVMCP, client.ToolDropped}},
	},
	{
		ID: OverrideContradiction, Default: Warn,
		Summary: "An override's hint is safer than what the backend declares.",
		checks:  []check{{wholeVMCP, hints.OverrideContradiction}},
	},
	{
		ID: ToolText, Default: Warn,
		Summary: "A served tool's text has characters that a reviewer cannot see.",
		checks:  []check{{wholeVMCP, client.ToolText}},
	},
	{
		ID: WorkloadUnknown, Default: Warn,
		Summary: "A setting names no backend of the vMCP.",
		checks:  []check{{wholeVMCP, naming.WorkloadUnknown}},
	},
	{
		ID: WorkloadCollision, Default: Warn,
		Summary:    "Two backends share a name, or a backend and the vMCP do.",
		Supersedes: []ID{ToolCollision},
		checks:     []check{{wholeVMCP, naming.WorkloadCollision}},
	},
	{
		ID: SettingIgnored, Default: Warn,
		Summary:    "ToolHive overwrites a setting, or never reads it.",
		Supersedes: []ID{UnknownField},
		checks:     []check{{withoutVMCP, deploy.SettingIgnored}},
	},
	{
		ID: UnknownField, Default: Warn, JudgesKeys: true,
		Summary: "ToolHive will ignore a key.",
		checks:  []check{{ownText, visibility.UnknownField}},
	},
	{
		ID: Unverified, Default: Warn, NotChecked: true, alwaysRuns: true,
		Summary:    "A check could not be made, or a reference is not there yet.",
		Supersedes: []ID{WorkloadUnknown},
		checks:     []check{{withoutVMCP, unchecked.Unverified}, {withoutVMCP, unchecked.Fields}, {withoutVMCP, access.UncheckedPolicies}, {wholeVMCP, access.UncheckedEras}},
	},
	{
		ID: ToolShadowed, Default: Warn,
		Summary: "Under priority, a tool loses its name by accident.",
		checks:  []check{{wholeVMCP, naming.ToolShadowed}},
	},
	{
		ID: FilterUnmatched, Default: Warn,
		Summary: "A filter entry or override key matches no tool.",
		checks:  []check{{withoutVMCP, naming.FilterUnmatched}},
	},
	{
		ID: TemplateReference, Default: Warn,
		Summary: "A template reads a value that may not be there.",
		checks:  []check{{withoutVMCP, template.Reference}},
	},
	{
		ID: ArgumentType, Default: Warn,
		Summary: "An argument will reach the tool with the wrong type, or is not in its schema.",
		checks:  []check{{wholeVMCP, composite.ArgumentType}},
	},
	{
		ID: ClientLimit, Default: Warn,
		Summary: "Common clients or model APIs would refuse the tool list.",
		checks:  []check{{wholeVMCP, client.Limit}},
	},
	{
		ID: ToolName, Default: Warn,
		Summary: "Model APIs would refuse a served name.",
		checks:  []check{{wholeVMCP, client.ToolName}},
	},
}
