// Package recording holds configurations, and what ToolHive's programs did
// with each. A recording is data only: it has none of ToolHive's sentences.
package recording

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Case is one vMCP with the objects around it.
type Case struct {
	Name string `json:"name"`
	// Release is the ToolHive release that was recorded.
	Release string `json:"release,omitempty"`
	// Objects hold exactly one VirtualMCPServer. Each backend declares its tools.
	Objects []*unstructured.Unstructured `json:"objects"`
	// Expect is an optional label for what no run can show, such as a setting
	// that is ignored. It is model-labelled.
	Expect Expectation `json:"expect,omitempty"`
	// Runtime is nil until the case has been run.
	Runtime *Runtime `json:"runtime,omitempty"`

	// Claims are those of each caller to list tools as. If there are none, one
	// caller is made up.
	Claims []json.RawMessage `json:"-"`
	// Standalone means that vmcp without the operator gives the same result.
	Standalone bool `json:"-"`
}

// An Expectation is the answer that vmcp-guard should give.
type Expectation string

// The expectations that are checked. Any other is ignored.
const (
	// ExpectSilence marks a sound, realistic vMCP, which gets no finding at all.
	ExpectSilence Expectation = "silence"
	ExpectAdmit   Expectation = "admit"
	ExpectFinding Expectation = "finding"
	ExpectDeny    Expectation = "deny"
)

// An Outcome is how far a vMCP got.
type Outcome string

// The outcomes, from the earliest failure to success.
const (
	Refused       Outcome = "refused"        // The API server stores not all of the objects.
	OperatorStuck Outcome = "operator-stuck" // The operator's watch of a kind fails, in every namespace.
	NoDeployment  Outcome = "no-deployment"
	NoService     Outcome = "no-service"
	NoPod         Outcome = "no-pod"     // No pod is created, or it lacks a Secret or ConfigMap.
	WontStart     Outcome = "wont-start" // The process exits.
	ListFails     Outcome = "list-fails"
	Serves        Outcome = "serves"
)

// An Ending is how one call of a composite ended.
type Ending string

// The endings.
const (
	OK        Ending = "ok"
	Fails     Ending = "fails"
	WrongType Ending = "wrong-type" // An argument did not fit its tool's schema.
	Garbled   Ending = "garbled"    // An argument or the result held "<no value>" or the like.
)

// Runtime is what ToolHive did.
type Runtime struct {
	Outcome Outcome `json:"outcome"`
	// Phase and Conditions are those of a vMCP that was not deployed.
	// Conditions maps the type of each false one to its reason.
	Phase      string            `json:"phase,omitempty"`
	Conditions map[string]string `json:"conditions,omitempty"`
	// Unready maps each backend that never became ready to its phase.
	Unready map[string]string `json:"unready,omitempty"`
	// Unlisted names the running members of the group whose tools vmcp never got.
	Unlisted []string `json:"unlisted,omitempty"`
	Callers  []Caller `json:"callers,omitempty"`
	// Tools are those of the first caller.
	Tools map[string]Tool `json:"tools,omitempty"`
	// Calls are the endings of each served composite's calls, in the order of Called.
	Calls  []Ending `json:"calls,omitempty"`
	Called []string `json:"called,omitempty"`

	// Log has ToolHive's own account of a failure. It is shown, and never saved.
	Log []string `json:"-"`
}

// CallsEach is how often each served composite is called.
const CallsEach = 7

// A Caller is one client, with the sorted names of the tools that it got.
type Caller struct {
	// Claims are null for the anonymous caller.
	Claims json.RawMessage `json:"claims"`
	Tools  []string        `json:"tools"`
}

// A Tool is what clients were served under one name.
type Tool struct {
	// From is "composite", or a description of the form "backend/own name".
	From  string `json:"from,omitempty"`
	Hints Hints  `json:"annotations"`
}

// Hints are a tool's annotations as on the wire.
type Hints struct {
	ReadOnly    bool  `json:"readOnlyHint,omitempty"`
	Destructive *bool `json:"destructiveHint,omitempty"`
	Idempotent  bool  `json:"idempotentHint,omitempty"`
	OpenWorld   *bool `json:"openWorldHint,omitempty"`
}

// Endings returns how the calls of one composite ended, or nil if it was not called.
func (r *Runtime) Endings(composite string) []Ending {
	i := slices.Index(r.Called, composite)
	if i < 0 {
		return nil
	}
	return r.Calls[i*CallsEach:][:CallsEach]
}
