package audit

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	deployment  = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: tools, labels: {toolhive: "true", app: virtualmcpserver}}, status: {observedGeneration: 1000, readyReplicas: 1}}`
	podTemplate = `podTemplateSpec: {spec: {priorityClassName: high}}`
	noSecret    = `conditions: [{type: AuthConfigured, status: "False", message: no Secret}]`
)

var toolsRef = toolhive.Ref{Kind: toolhive.KindVMCP, Name: "tools"}

// builtFrom is the Deployment that the operator builds from a pod template, which is given as compact JSON.
func builtFrom(template string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment,
		metadata: {name: tools, labels: {toolhive: "true", app: virtualmcpserver}, annotations: {toolhive.stacklok.io/podtemplatespec-hash: "%x"}},
		spec: {template: {metadata: {annotations: {toolhive.stacklok.dev/runconfig-checksum: c}}, spec: {containers: [{name: vmcp, image: "vmcp:v0.44.0"}]}}}}`,
		sha256.Sum256([]byte(template)))
}

// reported stores a sound vMCP at generation 2. Spec has further keys of its spec, and status those of its status.
func (l *lab) reported(spec, status string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	v := l.world.Decode(fmt.Sprintf(`{metadata: {name: tools}, status: {%s},
		spec: {incomingAuth: {type: anonymous}, config: {aggregation: {defaultToolVisibility: allow}}, %s}}`, status, spec))
	v.SetGeneration(2)
	l.storeObject(v)
}

func (l *lab) expectReason(want, words string) {
	l.t.Helper()
	status := metav1.ConditionUnknown
	if want == reasonVerified {
		status = metav1.ConditionTrue
	}
	l.expectCondition(toolhive.KindVMCP, "tools", status, words)
	if c := ourCondition(l.status(toolhive.KindVMCP, "tools").Conditions); c.Reason != want {
		l.t.Errorf("got the reason %s, want %s", c.Reason, want)
	}
}

func (l *lab) serverWrites() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writes[toolsRef.Name]
}

func TestToolHivesWord(t *testing.T) {
	const seen = "observedGeneration: 2, "
	for name, c := range map[string]struct{ spec, status, deployment, atOnce, later, words string }{
		"no operator": {atOnce: reasonVerified, later: reasonVerified},
		"running":     {status: seen + "phase: Ready", deployment: deployment, atOnce: reasonVerified, later: reasonVerified},
		"failed": {
			status: seen + `phase: Failed, message: "no\n\"group\""`, deployment: deployment,
			atOnce: reasonFailed, later: reasonFailed, words: `ToolHive reports the phase Failed: "no\n\"group\"".` + "\nvmcp-guard's own checks found nothing.",
		},
		"failed at length": {
			status: seen + "phase: Failed, message: " + strings.Repeat("x", 40_000),
			atOnce: reasonFailed, later: reasonFailed, words: `: "` + strings.Repeat("x", quotedRunes-1) + `…".`,
		},
		"failed on an earlier spec": {status: "observedGeneration: 1, phase: Failed", atOnce: reasonVerified, later: reasonFailed},
		"refused behind an old pod": {
			status: seen + "phase: Ready, " + noSecret, deployment: deployment,
			atOnce: reasonPending, later: reasonFailed, words: `ToolHive reports "AuthConfigured" as False: "no Secret".`,
		},
		"waiting": {status: seen + `conditions: [{type: GroupRefValidated, status: "False", reason: GroupRefNotReady}]`, atOnce: reasonPending, later: reasonPending},
		"conditions that are no refusal": {
			status: seen + `conditions: [{type: PodTemplateSpecValid, status: "False"}, {type: OIDCConfigRefValidated, status: "False"},
				{type: Valid, status: "False", observedGeneration: 1}, {type: Ready, status: "False"}, {type: SessionStorageWarning, status: "False"}]`,
			deployment: deployment, atOnce: reasonVerified, later: reasonVerified,
		},
		"no Deployment":           {status: seen, atOnce: reasonVerified, later: reasonFailed, words: "made no Deployment."},
		"a namesake's Deployment": {status: seen, deployment: strings.Replace(deployment, "virtualmcpserver", "mcpserver", 1), atOnce: reasonVerified, later: reasonFailed},
		"no Deployment for long": {
			status: seen + `conditions: [{type: Valid, status: "True", lastTransitionTime: "1999-01-01T00:00:00Z"}]`, atOnce: reasonFailed, later: reasonFailed,
		},
		"a pod template not accepted yet": {spec: podTemplate, status: seen, atOnce: reasonPending, later: reasonFailed},
		"an earlier pod template": {
			spec: podTemplate, status: seen + "phase: Ready", deployment: builtFrom(`{}`), atOnce: reasonPending, later: reasonFailed, words: "an earlier pod template",
		},
		"the current pod template": {
			spec: podTemplate, status: seen + "phase: Ready", deployment: builtFrom(`{"spec":{"priorityClassName":"high"}}`),
			atOnce: reasonVerified, later: reasonVerified, words: "Every check passed.\nNot checked: the pod template (checked only in part).\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				l.backend("files", "{name: read}")
				if c.deployment != "" {
					l.put(c.deployment)
				}
				l.reported(c.spec, "")
				l.pass(time.Second)
				l.reported(c.spec, c.status)
				l.pass(time.Second)
				l.expectReason(c.atOnce, "")
				l.pass(deployTime - 2*time.Second)
				l.expectReason(c.atOnce, "")
				l.pass(2 * time.Second)
				l.expectReason(c.later, c.words)

				writes := l.serverWrites()
				l.stopAudit()
				l.pass(time.Hour)
				if got := l.serverWrites(); got != writes {
					l.t.Errorf("the next leader made %d writes", got-writes)
				}
			})
		})
	}
}

func TestADeploymentEndsTheTroubleAtOnce(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", "{name: read}")
		l.reported("", "observedGeneration: 2")
		l.pass(deployTime + time.Second)
		l.expectReason(reasonFailed, "")
		l.put(deployment)
		l.pass(time.Second)
		l.expectReason(reasonVerified, "")
	})
}

func TestAFlappingPhaseCausesNoMoreWrites(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", "{name: read}")
		l.put(deployment)
		for range 50 {
			l.reported("", "observedGeneration: 2, phase: Failed")
			l.pass(time.Second)
			l.expectReason(reasonFailed, "")
			l.reported("", "observedGeneration: 2, phase: Degraded")
			l.pass(29 * time.Second)
		}
		if got := l.serverWrites(); got > promptChanges {
			l.t.Errorf("got %d writes", got)
		}
		l.pass(flapTime)
		l.expectReason(reasonVerified, "")
	})
}

func TestAConditionThatKeepsBeingRemovedIsRestoredEverMoreSlowly(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", "{name: read}")
		l.reported("", "")
		for range 3600 {
			l.pass(time.Second)
			l.mu.Lock()
			_, written := l.statuses[toolsRef]
			delete(l.statuses, toolsRef)
			l.mu.Unlock()
			if written {
				l.reported("", "")
			}
		}
		// The first write, one at once, and then after 20, 40, ... 1280 seconds.
		if got := l.serverWrites(); got != 9 {
			l.t.Errorf("got %d writes in an hour", got)
		}
		l.reported("", "observedGeneration: 2, phase: Failed")
		l.pass(time.Second)
		l.expectReason(reasonFailed, "")
	})
}

func TestTheConditionSaysWhatItTakesOnTrust(t *testing.T) {
	inLab(t, func(l *lab) {
		l.put(`{kind: MCPServer, metadata: {name: files, annotations: {toolhive.stacklok.dev/tool-definitions: '[{"name": "read"}]'}}}`)
		l.setEvidence("files", catalog.Unreachable)
		l.put(`{kind: VirtualMCPCompositeToolDefinition, metadata: {name: flow}, spec: {name: flow, description: d,
			steps: [{id: ask, type: elicitation, message: m, schema: {type: object}}, {id: read, tool: files_read}]}}`)
		l.server("tools", "", "compositeToolRefs: [{name: flow}]")
		l.pass(time.Second)
		const want = "\nNot checked: elicitation forms.\n" + `This rests on the declared tools of "files", and not on a live list.`
		l.expectCondition(toolhive.KindVMCP, "tools", metav1.ConditionTrue, want)
		l.expectCondition(toolhive.KindDefinition, "flow", metav1.ConditionTrue, want)
	})
}
