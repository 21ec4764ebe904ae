package resolve_test

import (
	"fmt"
	"testing"
)

func TestRollouts(t *testing.T) {
	const midRollout = "its Deployment is mid-rollout"
	const stalled = "the rollout of its Deployment has stalled, so old pods may answer"
	for name, c := range map[string]struct{ spec, status, want string }{
		"settled":                  {"", "replicas: 1, updatedReplicas: 1, readyReplicas: 1", ""},
		"one pod of three fails":   {"replicas: 3", "replicas: 3, updatedReplicas: 3, readyReplicas: 2", ""},
		"scaled past a quota":      {"replicas: 5", "replicas: 1, updatedReplicas: 1, readyReplicas: 1", ""},
		"scaled down":              {"replicas: 1", "replicas: 3, updatedReplicas: 3, readyReplicas: 3", ""},
		"scaled, and overdue":      {"replicas: 2", "replicas: 2, updatedReplicas: 2, readyReplicas: 1, conditions: [{type: Progressing, status: 'False'}]", ""},
		"a new pod fails for good": {"replicas: 2", "replicas: 2, updatedReplicas: 2, readyReplicas: 1, currentRevision: a, updateRevision: b", ""},
		"an old pod is left":       {"", "replicas: 2, updatedReplicas: 1, readyReplicas: 2", midRollout},
		"the revision is changing": {"", "replicas: 1, updatedReplicas: 1, readyReplicas: 1, currentRevision: a, updateRevision: b", midRollout},
		"no pod is ready":          {"", "replicas: 1, updatedReplicas: 1", "the rollout of its Deployment has no ready pod"},
		"paused":                   {"paused: true", "replicas: 1, readyReplicas: 1", stalled},
		"overdue":                  {"", "replicas: 2, updatedReplicas: 1, readyReplicas: 1, conditions: [{type: Progressing, status: 'False'}]", stalled},
	} {
		rollout := fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {%s}, status: {observedGeneration: 2, %s}}", c.spec, c.status)
		if b := backendOf(t, "spec: {}", "kind: MCPServer", rollout); b.Waiting != c.want {
			t.Errorf("%s: waits for %q, want %q", name, b.Waiting, c.want)
		}
	}
}

func TestOnlyABackendsOwnRolloutCounts(t *testing.T) {
	for _, c := range []struct {
		workload, rollout, labels string
		counts                    bool
	}{
		{"MCPServer", "StatefulSet", "toolhive: 'true'", true},
		{"MCPServer", "Deployment", "toolhive: 'true', app: mcpserver", true},
		{"MCPRemoteProxy", "Deployment", "toolhive: 'true', app: mcpremoteproxy", true},
		{"MCPServer", "StatefulSet", "app: postgres", false},
		{"MCPServer", "Deployment", "app: web", false},
		{"MCPServer", "Deployment", "toolhive: 'true', app: virtualmcpserver", false},
		{"MCPRemoteProxy", "StatefulSet", "toolhive: 'true'", false},
	} {
		unseen := fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {generation: 2, labels: {%s}}, status: {observedGeneration: 1}}", c.rollout, c.labels)
		if b := backendOf(t, "spec: {}", "kind: "+c.workload, unseen); b.RollingOut != c.counts {
			t.Errorf("%+v: waits for %q", c, b.Waiting)
		}
	}
}

func TestABackendWaitsOnlyForAToolConfigThatWillChange(t *testing.T) {
	const server = "{kind: MCPServer, spec: {toolConfigRef: {name: tools}}, status: {phase: Ready, url: x, toolConfigHash: a}}"
	for name, c := range map[string]struct {
		metadata, status string
		waits            bool
	}{
		"an edit that keeps the hash":  {"", "configHash: a, observedGeneration: 1, conditions: [{type: Valid, observedGeneration: 2}]", false},
		"a blocked deletion":           {"deletionTimestamp: '2026-01-01T00:00:00Z'", "configHash: a, observedGeneration: 1", false},
		"an edit that is not yet read": {"", "configHash: a, observedGeneration: 1, conditions: [{type: Valid, observedGeneration: 1}]", true},
		"a new hash":                   {"", "configHash: b, observedGeneration: 2", true},
	} {
		config := fmt.Sprintf("{kind: MCPToolConfig, metadata: {generation: 2, %s}, status: {%s}}", c.metadata, c.status)
		if b := backendOf(t, "spec: {}", server, config); b.RollingOut != c.waits {
			t.Errorf("%s: waits for %q", name, b.Waiting)
		}
	}
}
