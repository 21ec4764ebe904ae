package audit

import (
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// expectReasons checks the vMCP "main" and its definition "shared".
func (l *lab) expectReasons(want string) {
	l.t.Helper()
	ofServer := ourCondition(l.status(vmcp, "main").Conditions)
	ofDefinition := ourCondition(l.status(definition, "shared").Conditions)
	if ofServer.Reason != want || ofDefinition.Reason != want {
		l.t.Errorf("got %v and %v, want the reason %s", ofServer, ofDefinition, want)
	}
}

func TestOnlyAStartingBackendIsWorthWaitingFor(t *testing.T) {
	const (
		files      = "{kind: MCPServer, metadata: {name: files}, "
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: files}, spec: {}, status: {observedGeneration: 1000, replicas: 2, updatedReplicas: 1"
	)
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"not seen by the operator": {[]string{files + "status: {}}"}, reasonStarting},
		"pending":                  {[]string{files + "spec: {replicas: 2}, status: {phase: Pending}}"}, reasonStarting},
		"rolling out":              {[]string{files + "}", deployment + "}}"}, reasonStarting},
		"absent":                   {nil, reasonUnverified},
		"ready and unreachable":    {[]string{files + "}"}, reasonUnverified},
		"failed":                   {[]string{files + "status: {phase: Failed}}"}, reasonUnverified},
		"stalled":                  {[]string{files + "}", deployment + ", conditions: [{type: Progressing, status: 'False'}]}}"}, reasonUnverified},
		"stopped":                  {[]string{files + "status: {phase: Stopped}}"}, reasonUnverified},
		"no servers":               {[]string{files + "spec: {backendReplicas: 0}, status: {phase: Pending}}"}, reasonUnverified},
		"no proxies": {
			[]string{"{kind: MCPRemoteProxy, metadata: {name: files}, spec: {replicas: 0}, status: {phase: Pending}}"}, reasonUnverified,
		},
		"never to be listed": {[]string{
			"{kind: MCPExternalAuthConfig, metadata: {name: user}, spec: {type: tokenExchange}}",
			files + "spec: {externalAuthConfigRef: {name: user}}, status: {phase: Pending}}",
		}, reasonUnverified},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(l *lab) {
				l.setEvidence("files", catalog.Unreachable)
				for _, object := range c.objects {
					l.put(object)
				}
				l.put(shared)
				l.server("main", "", usesShared)
				l.pass(time.Second)
				l.expectReasons(c.want)
			})
		})
	}
}

func TestTheWaitForABackendEnds(t *testing.T) {
	inLab(t, func(l *lab) {
		pending := func(image string) {
			l.put("{kind: MCPServer, metadata: {name: files}, spec: {image: " + image + "}, status: {phase: Pending}}")
		}
		pending("one")
		l.put(shared)
		l.server("main", "", usesShared)
		l.pass(startTime / 2)
		l.stopAudit()
		l.pass(startTime/2 - time.Second)
		l.expectReasons(reasonStarting)
		l.pass(2 * time.Second)
		l.expectReasons(reasonUnverified)

		l.stopAudit()
		l.pass(time.Second)
		l.expectReasons(reasonUnverified)

		pending("two")
		l.pass(time.Second)
		l.expectReasons(reasonStarting)
		l.backend("files", writer)
		l.pass(time.Second)
		l.expectReasons("Broken")
	})
}
