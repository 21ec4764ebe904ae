package surface_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// repeat joins copies of a text with commas, and puts the number of each in the place of "#".
func repeat(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// declaring returns a world of backends named backend-0 and so on, which are not ready and declare tools named t0 and so on.
func declaring(t *testing.T, backends, tools int, spec string) *fixture.World {
	w := fixture.New(t)
	list, err := json.Marshal("[" + repeat(tools, `{"name":"t#"}`) + "]")
	expect.NoError(t, err)
	for i := range backends {
		name := fmt.Sprint("backend-", i)
		w.Put(fmt.Sprintf(`{"kind":"MCPServer","metadata":{"name":%q,"annotations":{%q:%s}},"spec":{%s}}`, name, toolhive.DeclaredAnnotation, list, spec))
		w.Evidence[name] = catalog.Pending
	}
	return w
}

func vmcpWith(w *fixture.World, spec string) *toolhive.VirtualMCPServer {
	v, _ := w.Decode(`{"spec":{` + spec + `}}`).(*toolhive.VirtualMCPServer)
	return v
}

func prefixed(format string) string {
	return `"config":{"aggregation":{"defaultToolVisibility":"allow","conflictResolutionConfig":{"prefixFormat":"` + format + `"}}}`
}

func TestAVMCPPastALimitIsUnverifiedAndAGuardrailFailsClosed(t *testing.T) {
	w := declaring(t, 1, 10_000, "")
	v := vmcpWith(w, prefixed(strings.Repeat(surface.WorkloadPlaceholder, 2000)))
	const unverified = `warn [unverified] spec.groupRef: backend "backend-0" is pending: it takes the vMCP over vmcp-guard's limit of 512 bytes for a prefix. ` +
		"Not checked: its tools. Bring the vMCP under that limit.\n"
	if got := fixture.Lines(w.Review(review.Change{New: v}), toolhive.RefTo(v)); got != unverified {
		t.Errorf("got:\n%swant:\n%s", got, unverified)
	}

	var err error
	w.Guardrails, err = guardrail.Parse([]byte("- {name: reads-only, tool: tool.readOnly}"))
	expect.NoError(t, err)
	expect.Contains(t, fixture.Lines(w.Review(review.Change{New: v}), toolhive.RefTo(v)),
		`deny [guardrail] spec.config.aggregation: guardrail "reads-only" cannot be enforced on the tools of backend "backend-0", since it takes the vMCP over`)
}

func TestOnlyTheBackendsPastALimitAreLeftUnread(t *testing.T) {
	for _, c := range []struct {
		backends, tools int
		format, limit   string
		read            int
	}{
		{5, 5000, "{workload}_", "", 5},
		{6, 5000, "{workload}_", "25000 tools", 5},
		{2, 10, strings.Repeat("x", 503) + "{workload}", "", 2},
		{2, 10, strings.Repeat("x", 504) + "{workload}", "512 bytes for a prefix", 0},
		{2, 5000, strings.Repeat("x", 490) + "{workload}", "4 MiB of tool names and overrides", 1},
	} {
		w := declaring(t, c.backends, c.tools, "")
		for i, b := range w.Report(vmcpWith(w, prefixed(c.format))).Backends {
			isRead := len(b.Tools) == c.tools && b.Catalog.Known()
			isRefused := len(b.Tools) == 0 && !b.Catalog.Known() && strings.HasSuffix(b.Catalog.Reason, c.limit)
			if i < c.read && !isRead || i >= c.read && !isRefused {
				t.Errorf("%d backends of %d tools: %s has %d, as %q", c.backends, c.tools, b.Name, len(b.Tools), b.Catalog.Reason)
			}
		}
	}
}

func TestTooManyStaticBackendsAreRefused(t *testing.T) {
	w := fixture.New(t)
	v := vmcpWith(w, `"config":{"backends":[`+repeat(toolhive.MaxStaticBackends+1, `{"name":"b#","url":"https://example.com/#"}`)+`]}`)
	expect.Contains(t, fixture.Lines(w.Review(review.Change{New: v}), toolhive.RefTo(v)), "deny [invalid-config] spec.config.backends:", "500 static backends")
}

// Each case multiplies two sizes that a tenant chooses. Their product would be several hundred MiB at least.
func TestNoSettingCostsItsSizeTimesItsUses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	about := func(size int) int { return size + random.IntN(size/4) }
	long := func(size int) string { return strings.Repeat("x", about(size)) }
	aggregation := func(fields string) string { return `"config":{"aggregation":{` + fields + `}}` }
	sharedByEntries := aggregation(`"tools":[` + repeat(400, `{"workload":"backend-#","toolConfigRef":{"name":"shared"}}`) + `]`)
	const sharedByProxies = `"toolConfigRef":{"name":"shared"}`
	manyOverrides := `"toolsOverride":{` + repeat(about(20_000), `"t#":{"name":"n#"}`) + `}`
	cedar := func(policy, entities string) string {
		return fmt.Sprintf(`"incomingAuth":{"type":"anonymous","authzConfig":{"type":"inline","inline":{"policies":[%s],"entitiesJson":%q}}}`, policy, entities)
	}
	for name, c := range map[string]struct {
		backends, tools           int
		backend, toolConfig, vmcp string
	}{
		"a prefix's placeholders":        {backends: 1, tools: 10_000, vmcp: prefixed(strings.Repeat(surface.WorkloadPlaceholder, about(2000)))},
		"a prefix's text":                {backends: 400, tools: 10, vmcp: prefixed(long(1_000_000))},
		"the longest prefix":             {backends: 1, tools: 8000, vmcp: prefixed(strings.Repeat("x", surface.MaxPrefixBytes))},
		"declared tools":                 {backends: 40, tools: 10_000},
		"an override's name":             {backends: 400, tools: 2, toolConfig: `"toolsOverride":{"t0":{"name":"` + long(800_000) + `"}}`, vmcp: sharedByEntries},
		"an override's description":      {backends: 400, tools: 2, toolConfig: `"toolsOverride":{"t0":{"description":"` + long(800_000) + `"}}`, vmcp: sharedByEntries},
		"a name at the proxy":            {backends: 400, tools: 2, toolConfig: `"toolsOverride":{"t0":{"name":"` + long(800_000) + `"}}`, backend: sharedByProxies},
		"a description at the proxy":     {backends: 400, tools: 2, toolConfig: `"toolsOverride":{"t0":{"description":"` + long(800_000) + `"}}`, backend: sharedByProxies},
		"the overrides of entries":       {backends: 400, tools: 2, toolConfig: manyOverrides, vmcp: sharedByEntries},
		"the overrides of proxies":       {backends: 400, tools: 2, toolConfig: manyOverrides, backend: sharedByProxies},
		"the filter of entries":          {backends: 400, tools: 2, toolConfig: `"toolsFilter":[` + repeat(about(20_000), `"t#"`) + `]`, vmcp: sharedByEntries},
		"Cedar's patterns, for any tool": {backends: 2, tools: 10_000, vmcp: cedar(repeat(900, `"permit(principal, action, resource) when { resource.name like \"*#*\" };"`), "")},
		"Cedar's entities, for any tool": {backends: 2, tools: 10_000, vmcp: cedar(`"permit(principal, action, resource in Shelf::\"top\");"`,
			"["+repeat(2500, `{"uid":{"type":"Tool","id":"backend-0_t#"},"parents":[{"type":"Shelf","id":"top"}]}`)+"]")},
		"steps that any backend may supply": {backends: 1000, tools: 0, vmcp: `"config":{"aggregation":{"conflictResolution":"manual"},` +
			`"compositeTools":[{"name":"c","description":"d","steps":[` + repeat(about(1000), `{"id":"s#","tool":"u#"}`) + `]}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := declaring(t, c.backends, c.tools, c.backend)
			w.Put(`{"kind":"MCPToolConfig","metadata":{"name":"shared"},"spec":{` + c.toolConfig + `}}`)
			var err error
			w.Guardrails, err = guardrail.Parse([]byte(`- {name: a, tool: 'tool.readOnly || tool.description.contains("y")', server: size(tools) < 2}`))
			expect.NoError(t, err)
			v := vmcpWith(w, c.vmcp)

			held := fixture.PeakHeap(func() { tooldiff.FormatPins(tooldiff.Tools(w.Report(v).Surface)) }) >> 20
			t.Logf("%d MiB", held)
			if held > 128 {
				t.Errorf("an audit held %d MiB", held)
			}
		})
	}
}
