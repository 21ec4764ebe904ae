package toolhive

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Operational tunes timeouts and health checks.
type Operational struct {
	LogLevel        string           `json:"logLevel"`
	Timeouts        *Timeouts        `json:"timeouts"`
	FailureHandling *FailureHandling `json:"failureHandling"`
}

// Timeouts are meant to limit requests to backends.
type Timeouts struct {
	Default     Duration            `json:"default"`
	PerWorkload map[string]Duration `json:"perWorkload"`
}

// FailureHandling tunes the health checks of backends.
type FailureHandling struct {
	HealthCheckInterval     Duration        `json:"healthCheckInterval"`
	HealthCheckTimeout      Duration        `json:"healthCheckTimeout"`
	StatusReportingInterval Duration        `json:"statusReportingInterval"`
	UnhealthyThreshold      *int            `json:"unhealthyThreshold"`
	PartialFailureMode      string          `json:"partialFailureMode"`
	CircuitBreaker          *CircuitBreaker `json:"circuitBreaker"`
}

// CircuitBreaker stops the health checks of a failing backend for a while.
type CircuitBreaker struct {
	Enabled          bool     `json:"enabled"`
	FailureThreshold *int     `json:"failureThreshold"`
	Timeout          Duration `json:"timeout"`
}

// RateLimiting limits calls, of all tools together and of single ones.
type RateLimiting struct {
	Buckets `json:",inline"`
	Tools   []ToolRateLimit `json:"tools"`
}

// ToolRateLimit limits the calls of one tool, by the name that clients see.
type ToolRateLimit struct {
	Name    string `json:"name"`
	Buckets `json:",inline"`
}

// Buckets are a limit that all callers share, and one that each has alone.
type Buckets struct {
	Shared  *Bucket `json:"shared"`
	PerUser *Bucket `json:"perUser"`
}

// A Bucket allows MaxTokens calls in each RefillPeriod.
type Bucket struct {
	MaxTokens    int    `json:"maxTokens"`
	RefillPeriod Period `json:"refillPeriod"`
}

// SessionStorage says where a vMCP keeps its sessions and its counts of calls.
// +kubebuilder:pruning:PreserveUnknownFields
type SessionStorage struct {
	Provider  string `json:"provider"`
	Address   string `json:"address"`
	DB        int    `json:"db"`
	KeyPrefix string `json:"keyPrefix"`
}

// Optimizer puts a vMCP's tools behind a search.
type Optimizer struct {
	EmbeddingProvider         string            `json:"embeddingProvider"`
	EmbeddingService          string            `json:"embeddingService"`
	EmbeddingServiceTimeout   Duration          `json:"embeddingServiceTimeout"`
	EmbeddingModel            string            `json:"embeddingModel"`
	EmbeddingHeaders          map[string]Scalar `json:"embeddingHeaders"`
	MaxToolsToReturn          *int              `json:"maxToolsToReturn"`
	HybridSearchSemanticRatio Scalar            `json:"hybridSearchSemanticRatio"`
	SemanticDistanceThreshold Scalar            `json:"semanticDistanceThreshold"`
}

// Audit tunes a vMCP's log of requests.
// +kubebuilder:pruning:PreserveUnknownFields
type Audit struct {
	Enabled            bool     `json:"enabled"`
	EventTypes         []string `json:"eventTypes"`
	ExcludeEventTypes  []string `json:"excludeEventTypes"`
	MaxDataSize        int      `json:"maxDataSize"`
	MaxDelegationDepth *int     `json:"maxDelegationDepth"`
	LogFile            string   `json:"logFile"`
}

// TelemetryConfigRef names an MCPTelemetryConfig.
type TelemetryConfigRef struct {
	Name        string `json:"name"`
	ServiceName string `json:"serviceName"`
}

// MCPTelemetryConfig says where servers send their traces and metrics.
// +kubebuilder:subresource:status
type MCPTelemetryConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   TelemetryConfigSpec `json:"spec"`
	Status Unread              `json:"status"`
}

func (c *MCPTelemetryConfig) parts() (spec, status any) { return &c.Spec, &c.Status }

// TelemetryConfigSpec is the spec of an MCPTelemetryConfig.
// +kubebuilder:pruning:PreserveUnknownFields
type TelemetryConfigSpec struct {
	OpenTelemetry *OpenTelemetry `json:"openTelemetry"`
}

// OpenTelemetry describes a collector.
// +kubebuilder:pruning:PreserveUnknownFields
type OpenTelemetry struct {
	Enabled     bool         `json:"enabled"`
	Endpoint    string       `json:"endpoint"`
	Insecure    bool         `json:"insecure"`
	Tracing     Switch       `json:"tracing"`
	Metrics     Switch       `json:"metrics"`
	CABundleRef *CABundleRef `json:"caBundleRef"`
}

// A Switch is a section of which we read only whether it is on.
// +kubebuilder:pruning:PreserveUnknownFields
type Switch struct {
	Enabled bool `json:"enabled"`
}

// EmbeddingServer runs the model that an optimizer searches with.
// +kubebuilder:subresource:status
type EmbeddingServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	written           `json:"-"`

	Spec   Unread                `json:"spec"`
	Status EmbeddingServerStatus `json:"status"`
}

func (s *EmbeddingServer) parts() (spec, status any) { return &s.Spec, &s.Status }

// EmbeddingServerStatus is the status of an EmbeddingServer.
// +kubebuilder:pruning:PreserveUnknownFields
type EmbeddingServerStatus struct {
	Phase         string `json:"phase"`
	ReadyReplicas int    `json:"readyReplicas"`
}
