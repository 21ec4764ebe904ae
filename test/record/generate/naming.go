package generate

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// toolNames are few and alike, so that names collide before and after prefixes.
var toolNames = []string{"get", "search", "create", "hub_get", "eu.get", "flow0"}

// naming varies overrides, conflict resolution and visibility, with composites
// that call the results.
func naming(d *draft) {
	d.unusual = true
	workloads := slices.Concat([]string{"git"}, d.some(0.5, "git-hub", "db", "db.eu", "chat"))
	var entries, callable []string
	for _, workload := range workloads {
		own := d.some(0.4, toolNames...)
		var tools []string
		for _, name := range own {
			tools = append(tools, mapping("name: "+name, "description: "+workload+"/"+name, "inputSchema: {type: object}", d.maybe(0.8, "annotations: "+d.hints())))
			callable = append(callable, workload+"."+name, workload+"."+name, workload+"_"+name, name)
		}
		// An entry has no Service, so its name may hold a dot.
		d.backend(cluster.MCPServerEntry, workload, "", tools...)
		if d.chance(0.6) {
			entries = append(entries, d.toolsEntry(workload, own))
		}
	}
	d.config("aggregation: %s", mapping(
		d.strategy(workloads),
		d.maybe(0.9, "tools: "+list(entries...)),
		d.maybe(0.3, "defaultToolVisibility: deny"),
		d.maybe(0.05, "excludeAllTools: true"),
	))
	if len(callable) == 0 {
		return
	}
	var flows []string
	for i := range d.rng.IntN(3) {
		steps := []string{fmt.Sprintf("{id: a, tool: %s}", d.pick(callable...))}
		steps = append(steps, d.maybe(0.4, fmt.Sprintf("{id: b, tool: %s}", d.pick(callable...))))
		flows = append(flows, mapping(fmt.Sprintf("name: flow%d, description: d", i), "steps: "+list(steps...), d.maybe(0.5, "annotations: "+d.hints())))
	}
	d.config("compositeTools: %s", list(flows...))
}

func (d *draft) hints() string {
	var hints []string
	for _, hint := range d.some(0.6, "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint") {
		hints = append(hints, hint+": "+d.pick("true", "false"))
	}
	return mapping(hints...)
}

func (d *draft) toolsEntry(workload string, own []string) string {
	var overrides []string
	for _, name := range d.some(0.3, own...) {
		overrides = append(overrides, name+": "+mapping(
			d.pick("name: "+d.pick(toolNames...), "name: renamed", "description: other"),
			d.maybe(0.3, "annotations: "+d.hints()),
		))
	}
	return mapping(
		"workload: "+workload,
		d.maybe(0.4, "filter: "+list(d.some(0.6, slices.Concat(own, []string{"renamed"})...)...)),
		d.maybe(0.1, "excludeAll: true"),
		d.maybe(0.8, "overrides: "+mapping(overrides...)),
	)
}

func (d *draft) strategy(workloads []string) string {
	return d.pick(
		"",
		fmt.Sprintf("conflictResolutionConfig: {prefixFormat: %q}", d.pick("{workload}_", "{workload}.", "{workload}-", "all_", "{workload}")),
		"conflictResolution: priority, conflictResolutionConfig: {priorityOrder: "+list(d.some(0.75, workloads...)...)+"}",
		"conflictResolution: manual, conflictResolutionConfig: {}",
	)
}
