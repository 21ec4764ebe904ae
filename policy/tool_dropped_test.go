package policy_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// unannounced lists every backend as one that has tools, but not the tools capability.
type unannounced struct{}

func (unannounced) Catalogs(_ context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := make([]catalog.Catalog, len(backends))
	for i := range catalogs {
		catalogs[i] = catalog.Catalog{Evidence: catalog.Live, Unannounced: true}
	}
	return catalogs
}

func TestAShownBackendWithoutTheToolsCapabilityIsDropped(t *testing.T) {
	w := fixture.New(t)
	w.Lister = unannounced{}
	w.Put("{kind: MCPServer, metadata: {name: shown}}")
	w.Put("{kind: MCPServer, metadata: {name: hidden}}")
	v, _ := w.Decode("spec: {config: {aggregation: {defaultToolVisibility: deny, tools: [{workload: shown}]}}}").(*toolhive.VirtualMCPServer)
	findings := w.Report(v).Findings
	if len(findings) != 1 || findings[0].Rule != policy.ToolDropped || !strings.Contains(findings[0].Message, `"shown" has tools, but does not announce`) {
		t.Errorf("got %q", policy.Lines(findings, toolhive.RefTo(v), 10_000))
	}
}
