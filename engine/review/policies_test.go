package review_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// justFixed is a ConfigMap that was corrected after it was last read.
type justFixed struct{}

func (justFixed) ConfigMapValue(_ context.Context, _ string, _ toolhive.KeyRef, since time.Time) (string, error) {
	if since.IsZero() {
		return `{version: "1.0", type: cedarv1, cedar: {policies: ["permit("]}}`, nil
	}
	return `{version: "1.0", type: cedarv1, cedar: {policies: ["permit(principal, action, resource);"]}}`, nil
}

func TestNoDenialRestsOnARememberedConfigMap(t *testing.T) {
	w, change := fixture.Scenario("spec: {incomingAuth: {type: anonymous, authzConfig: {type: configMap, configMap: {name: cedar}}}}").Stage(t)
	w.ConfigMaps = justFixed{}
	for _, f := range w.Review(change) {
		t.Error(f.SeenFrom(f.Root))
	}
}

// withPolicies returns a world of 5,000 tools, and the creation of a vMCP that has some policies.
func withPolicies(t testing.TB, policies string) (*fixture.World, review.Change) {
	authorization := ""
	if policies != "" {
		authorization = `,"authzConfig":{"type":"inline","inline":{"policies":[` + policies + `]}}`
	}
	return fixture.Scenario(`# no backends
# files lists 5000 tools
# rule client-limit=off
{"kind":"MCPServer","metadata":{"name":"files"}}
---
{"kind":"MCPOIDCConfig","metadata":{"name":"idp"},"spec":{"type":"inline","inline":{"issuer":"https://idp.example.com"}}}
---
{"spec":{"incomingAuth":{"type":"oidc","oidcConfigRef":{"name":"idp","audience":"tools"}` + authorization + `}}}`).Stage(t)
}

func TestPoliciesPastTheLimitOfWorkAreUnverified(t *testing.T) {
	w, change := withPolicies(t, repeat(900, `"permit(principal, action, resource) when { resource.name like \"*#*\" };"`))
	findings := w.Review(change)
	if len(findings) != 1 || findings[0].Rule != policy.Unverified || !strings.Contains(findings[0].Message, "limit of work") {
		t.Errorf("got %q", policy.Lines(findings, toolhive.RefTo(change.New), 1000))
	}
}

func BenchmarkReviewWithPolicies(b *testing.B) {
	twenty := repeat(10, `"permit(principal in THVGroup::\"g#\", action, resource) when { resource.name like \"files_tool_*#\" };"`) + "," +
		repeat(10, `"forbid(principal, action, resource == Tool::\"files_tool_1#\") unless { principal.claim_level == \"#\" };"`)
	for _, policies := range []string{"", twenty} {
		b.Run(fmt.Sprint(strings.Count(policies, ";"), " policies"), func(b *testing.B) {
			w, change := withPolicies(b, policies)
			for b.Loop() {
				if findings := w.Review(change); len(findings) > 0 {
					b.Fatal(findings[0].Text())
				}
			}
		})
	}
}
