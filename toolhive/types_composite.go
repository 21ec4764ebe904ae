package toolhive

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// VirtualMCPCompositeToolDefinition is a composite tool that vMCPs refer to.
// +kubebuilder:subresource:status
type VirtualMCPCompositeToolDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   CompositeTool    `json:"spec"`
	Status DefinitionStatus `json:"status"`
}

func (d *VirtualMCPCompositeToolDefinition) parts() (spec, status any) { return &d.Spec, &d.Status }

// DefinitionStatus is the status of a definition.
// +kubebuilder:pruning:PreserveUnknownFields
type DefinitionStatus struct {
	ValidationStatus string   `json:"validationStatus"`
	ValidationErrors []string `json:"validationErrors,omitempty"`
}

// CompositeTool is a workflow that a vMCP serves as one tool.
type CompositeTool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Parameters  JSON        `json:"parameters"`
	Steps       []Step      `json:"steps"`
	Output      *Output     `json:"output"`
	Annotations Annotations `json:"annotations"`
	Timeout     Duration    `json:"timeout"`
}

// The types of step.
const (
	StepTool        = "tool"
	StepElicitation = "elicitation"
	StepForEach     = "forEach"
)

// Step is one step of a composite.
type Step struct {
	ID        string   `json:"id"`
	Type      string   `json:"type"`
	Tool      string   `json:"tool"`
	Arguments JSON     `json:"arguments"`
	DependsOn []string `json:"dependsOn"`
	// StepOptions is never nil in a step that was decoded, and must not be modified.
	*StepOptions `json:",inline"`
}

// StepOptions are the fields that most steps lack. They would be most of a stored vMCP's memory.
type StepOptions struct {
	Condition      string   `json:"condition"`
	OnError        OnError  `json:"onError"`
	DefaultResults JSON     `json:"defaultResults"`
	Timeout        Duration `json:"timeout"`

	Message   string   `json:"message"`
	Schema    JSON     `json:"schema"`
	OnDecline OnAnswer `json:"onDecline"`
	OnCancel  OnAnswer `json:"onCancel"`

	Collection    string `json:"collection"`
	ItemVar       string `json:"itemVar"`
	MaxParallel   int    `json:"maxParallel"`
	MaxIterations int    `json:"maxIterations"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Step *Step `json:"step"`
}

// noOptions is shared by all the steps that have none.
var noOptions = &StepOptions{}

// fillOptions gives noOptions to each step that has none, inner ones included.
func (c *CompositeTool) fillOptions() {
	for i := range c.Steps {
		for step := &c.Steps[i]; step != nil; step = step.Step {
			step.StepOptions = cmp.Or(step.StepOptions, noOptions)
		}
	}
}

// compositesOf returns the composites that are written in an object.
func compositesOf(obj Object) (composites []*CompositeTool) {
	switch obj := obj.(type) {
	case *VirtualMCPServer:
		for i := range obj.Spec.Config.CompositeTools {
			composites = append(composites, &obj.Spec.Config.CompositeTools[i])
		}
	case *VirtualMCPCompositeToolDefinition:
		composites = append(composites, &obj.Spec)
	}
	return composites
}

// Is reports whether the step has that type. The default is StepTool.
func (s *Step) Is(stepType string) bool {
	return s.Type == stepType || s.Type == "" && stepType == StepTool
}

// ContinuesOnError reports whether the composite goes on if the step fails.
func (s *Step) ContinuesOnError() bool { return s.OnError.Action == "continue" }

// Skippable reports whether the workflow can go on without the step's output.
func (s *Step) Skippable() bool { return s.Condition != "" || s.ContinuesOnError() }

// Caller returns the step that names a tool: s, a loop's inner step, or nil.
func (s *Step) Caller() *Step {
	if s.Is(StepForEach) && s.Step != nil {
		s = s.Step
	}
	if !s.Is(StepTool) {
		return nil
	}
	return s
}

// MisspeltRetryCount is the name that ToolHive's own guides give to OnError.RetryCount.
const MisspeltRetryCount = "maxRetries"

// OnError says what follows a failed step.
type OnError struct {
	Action     string   `json:"action"`
	RetryCount int      `json:"retryCount"`
	RetryDelay Duration `json:"retryDelay"`
}

// OnAnswer says what follows a declined or cancelled elicitation.
type OnAnswer struct {
	Action string `json:"action"`
}

// Output shapes a composite's result.
type Output struct {
	Properties map[string]OutputProperty `json:"properties"`
	Required   []string                  `json:"required"`
}

// OutputProperty is one field of a composite's result.
type OutputProperty struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	Value       string `json:"value"`
	Default     JSON   `json:"default"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Properties map[string]OutputProperty `json:"properties"`
}

// JSON is a value whose shape is the user's to choose. Null is read as absent.
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
type JSON struct {
	Raw jsontext.Value `json:"-"`
}

// UnmarshalJSON keeps a copy of data.
func (j *JSON) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != 'n' {
		j.Raw = slices.Clone(data)
	}
	return nil
}

// MarshalJSON returns the value as it was read.
func (j JSON) MarshalJSON() ([]byte, error) { return j.Raw.MarshalJSON() }
