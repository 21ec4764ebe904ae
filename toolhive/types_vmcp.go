package toolhive

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// VirtualMCPServer is a vMCP.
// +kubebuilder:resource:shortName=vmcp
// +kubebuilder:subresource:status
type VirtualMCPServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   VMCPSpec   `json:"spec"`
	Status VMCPStatus `json:"status"`

	// Standalone marks a configuration file of the vmcp command, put in Spec.Config.
	// It has no group, so no further backend can be on its way.
	Standalone bool `json:"-"`
}

func (v *VirtualMCPServer) parts() (spec, status any) { return &v.Spec, &v.Status }

// VMCPSpec is the spec of a vMCP.
// +kubebuilder:pruning:PreserveUnknownFields
type VMCPSpec struct {
	GroupRef           GroupRef            `json:"groupRef"`
	Config             Config              `json:"config"`
	IncomingAuth       IncomingAuth        `json:"incomingAuth"`
	OutgoingAuth       OutgoingAuth        `json:"outgoingAuth"`
	EmbeddingServerRef *NameRef            `json:"embeddingServerRef"`
	PodTemplateSpec    JSON                `json:"podTemplateSpec"`
	PassthroughHeaders []string            `json:"passthroughHeaders"`
	AuthServerConfig   *AuthServer         `json:"authServerConfig"`
	TelemetryConfigRef *TelemetryConfigRef `json:"telemetryConfigRef"`
	SessionStorage     *SessionStorage     `json:"sessionStorage"`
	Replicas           *int                `json:"replicas"`
	ServiceAccount     *string             `json:"serviceAccount"`
	ServiceType        string              `json:"serviceType"`
	SessionAffinity    string              `json:"sessionAffinity"`

	AuthServerUpstreamFilter *UpstreamFilter `json:"authServerUpstreamFilter"`
}

// VMCPStatus is the status of a vMCP.
// +kubebuilder:pruning:PreserveUnknownFields
type VMCPStatus struct {
	Phase              string `json:"phase"`
	Message            string `json:"message"`
	URL                string `json:"url"`
	ObservedGeneration int64  `json:"observedGeneration"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions"`
}

// Unread stands for a section of which only the presence matters.
// +kubebuilder:pruning:PreserveUnknownFields
type Unread struct{}

// Config is spec.config.
// +kubebuilder:pruning:PreserveUnknownFields
type Config struct {
	Name               string          `json:"name"`
	GroupRef           string          `json:"groupRef"`
	Aggregation        Aggregation     `json:"aggregation"`
	Backends           []StaticBackend `json:"backends"`
	CompositeTools     []CompositeTool `json:"compositeTools"`
	CompositeToolRefs  []NameRef       `json:"compositeToolRefs"`
	CodeMode           CodeMode        `json:"codeMode"`
	Optimizer          *Optimizer      `json:"optimizer"`
	Operational        Operational     `json:"operational"`
	RateLimiting       *RateLimiting   `json:"rateLimiting"`
	Audit              Audit           `json:"audit"`
	PassthroughHeaders []string        `json:"passthroughHeaders"`
	Metadata           *Unread         `json:"metadata"`

	// The operator overwrites these four. Only a standalone configuration uses them.
	IncomingAuth   ConfigAuth          `json:"incomingAuth"`
	OutgoingAuth   *ConfigOutgoingAuth `json:"outgoingAuth"`
	SessionStorage *SessionStorage     `json:"sessionStorage"`
	Telemetry      *Unread             `json:"telemetry"`
}

// CodeMode adds a built-in tool.
// +kubebuilder:pruning:PreserveUnknownFields
type CodeMode struct {
	Enabled                bool     `json:"enabled"`
	StepLimit              *int     `json:"stepLimit"`
	ParallelMaxConcurrency *int     `json:"parallelMaxConcurrency"`
	ToolCallTimeout        Duration `json:"toolCallTimeout"`
}

// StaticBackend is a backend given by URL.
type StaticBackend struct {
	Name         string            `json:"name"`
	URL          string            `json:"url"`
	Transport    string            `json:"transport"`
	Type         string            `json:"type"`
	CABundlePath string            `json:"caBundlePath"`
	Metadata     map[string]string `json:"metadata"`
}

// A Strategy settles what each backend tool is called.
// +kubebuilder:validation:Enum=prefix;priority;manual
type Strategy string

// The strategies.
const (
	Prefix   Strategy = "prefix"
	Priority Strategy = "priority"
	Manual   Strategy = "manual"
)

// Visibility is what happens to the tools of a workload that has no entry.
// +kubebuilder:validation:Enum=allow;deny
type Visibility string

// The visibilities. Unset acts as Allow.
const (
	Allow Visibility = "allow"
	Deny  Visibility = "deny"
)

// Aggregation merges the backends' tools.
type Aggregation struct {
	ConflictResolution       Strategy        `json:"conflictResolution"`
	ConflictResolutionConfig StrategyConfig  `json:"conflictResolutionConfig"`
	DefaultToolVisibility    Visibility      `json:"defaultToolVisibility"`
	ExcludeAllTools          bool            `json:"excludeAllTools"`
	Tools                    []WorkloadTools `json:"tools"`
}

// StrategyConfig tunes a Strategy.
type StrategyConfig struct {
	PrefixFormat  *string  `json:"prefixFormat"`
	PriorityOrder []string `json:"priorityOrder"`
}

// WorkloadTools is one entry of aggregation.tools.
type WorkloadTools struct {
	Workload      string              `json:"workload"`
	ToolConfigRef *NameRef            `json:"toolConfigRef"`
	Filter        []string            `json:"filter"`
	Overrides     map[string]Override `json:"overrides"`
	ExcludeAll    bool                `json:"excludeAll"`
}

// Override changes how one tool is presented.
type Override struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Annotations Annotations `json:"annotations"`
}

// ChangesOnlyHints reports whether the override has neither name nor description, which ToolHive refuses.
func (o Override) ChangesOnlyHints() bool { return o.Name == "" && o.Description == "" }

// Annotations are the hints that a user writes.
type Annotations struct {
	catalog.Hints `json:",inline"`
	Title         string `json:"title,omitzero"`
}

// MCPToolConfig holds a filter and overrides, for a vMCP's entry or a backend's own proxy.
// +kubebuilder:subresource:status
type MCPToolConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   ToolConfigSpec   `json:"spec"`
	Status ToolConfigStatus `json:"status"`
}

func (c *MCPToolConfig) parts() (spec, status any) { return &c.Spec, &c.Status }

// ToolConfigSpec is the spec of an MCPToolConfig.
type ToolConfigSpec struct {
	ToolsFilter   []string            `json:"toolsFilter"`
	ToolsOverride map[string]Override `json:"toolsOverride"`
}

// ToolConfigStatus is the status of an MCPToolConfig.
// +kubebuilder:pruning:PreserveUnknownFields
type ToolConfigStatus struct {
	ConfigHash string `json:"configHash"`
	// ObservedGeneration moves only when ConfigHash does.
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// SeenGeneration returns the latest generation that the operator has read, or 0.
func (s *ToolConfigStatus) SeenGeneration() int64 {
	seen := s.ObservedGeneration
	for _, condition := range s.Conditions {
		if condition.Type == "Valid" {
			seen = max(seen, condition.ObservedGeneration)
		}
	}
	return seen
}

// FailsAtProxy reports whether a backend whose own proxy applies the config fails over it. Nil does no harm.
func (c *MCPToolConfig) FailsAtProxy() bool {
	if c == nil {
		return false
	}
	for _, override := range c.Spec.ToolsOverride {
		if override.ChangesOnlyHints() {
			return true
		}
	}
	return false
}

// AtProxy returns what a backend's proxy makes of the config. Nil does nothing.
func (c *MCPToolConfig) AtProxy() catalog.ToolConfig {
	if c == nil {
		return catalog.ToolConfig{}
	}
	config := catalog.ToolConfig{Allow: c.Spec.ToolsFilter, Rename: map[string]string{}}
	for own, override := range c.Spec.ToolsOverride {
		if override.Name != "" && override.Name != own {
			config.Rename[own] = override.Name
		}
	}
	return config
}
