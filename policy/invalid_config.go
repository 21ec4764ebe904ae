// invalid-config guards against configurations that the API server stores and
// the vMCP then refuses to start with. This file covers the objects and
// aggregation; invalid_composite.go and invalid_output.go cover composites.

package policy

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const wontStart = " The vMCP would not start."

// fatal reports a problem that stops the pod.
func (c *check) fatal(place toolhive.Place, identity, problem, remedy string, also ...toolhive.Ref) {
	c.report(Finding{Place: place, Key: identity, Message: problem + wontStart, Remedy: remedy, Fatal: true, Also: also})
}

func invalidConfig(c *check) {
	for _, obj := range c.Config.Objects {
		ref := toolhive.RefTo(obj)
		if bad := obj.Manifest().Malformed; bad != nil && bad.Oversize {
			c.report(Finding{
				Place: toolhive.Place{Object: ref, Path: bad.Path}, Key: key("oversize", ref.String()), Remedy: "Split it.",
				Message: fmt.Sprintf("the spec is over vmcp-guard's limit of %d values or %d levels, and cannot be checked.", toolhive.MaxSpecValues, toolhive.MaxSpecDepth),
			})
		} else if bad != nil {
			c.fatal(toolhive.Place{Object: ref, Path: bad.Path}, key("malformed", ref.String(), bad.Path.Key),
				"this value "+bad.Problem+".", "Correct it; the other checks wait until then.")
		}
		_, errs := readWaivers(obj)
		for _, err := range errs {
			c.report(Finding{
				Place: toolhive.Place{Object: ref, Path: toolhive.AnnotationsPath.Child(toolhive.WaiveAnnotation)},
				Key:   key("waiver", ref.String(), err.Error()), Message: err.Error() + ". The line would waive nothing.",
				Remedy: `Write one "rule-id: reason" a line.`,
			})
		}
	}
	if v := c.Config.VMCP; v != nil {
		if v.Manifest().Malformed != nil {
			return
		}
		invalidGroupRefs(c)
		invalidStrategy(c)
		invalidEntries(c)
		repeatedComposites(c)
	}
	for _, w := range c.workflows {
		invalidComposite(c, w)
	}
}

// invalidGroupRefs reports the forms of groupRef that only old CRDs accept.
func invalidGroupRefs(c *check) {
	v, fields := c.Config.VMCP, c.Config.Namespace.Fields(toolhive.KindVMCP)
	if v.Standalone || fields.Keys["groupRef"] == nil {
		return
	}
	old := func(place toolhive.Place, problem string) {
		c.report(Finding{
			Place: place, Key: key("groupRef", place.Object.String()), Fatal: place.Object == c.Config.Root,
			Message: problem + " The API server refuses this form.",
			Remedy:  fmt.Sprintf("Set spec.groupRef to {name: %s}.", text.Quote(v.Group())),
		})
	}
	const asString = "groupRef is a string, as in old ToolHive releases."
	switch place := c.Config.In(toolhive.SpecPath.Child("groupRef")); {
	case v.Spec.GroupRef.AsString:
		old(place, asString)
	case v.Spec.GroupRef.Name == "" && v.Group() != "":
		old(c.Config.In(toolhive.ConfigPath.Child("groupRef")), "the group is named only under spec.config, as in old ToolHive releases.")
	case v.Group() == "":
		c.fatal(place, "groupRef", "no group is named.", "Set spec.groupRef.name to an MCPGroup.")
	}
	for _, m := range c.Backends {
		if m.Workload != nil && m.Workload.Body().Spec.GroupRef.AsString {
			old(m.Place, asString)
		}
	}
}

func invalidStrategy(c *check) {
	config := c.Config
	order := config.In(toolhive.StrategyPath.Child("priorityOrder"))
	if v := config.Visibility; v != "" && v != toolhive.Allow && v != toolhive.Deny {
		c.fatal(config.In(toolhive.VisibilityPath), "visibility", text.Quote(string(v))+" is not a visibility.", "Use allow or deny.")
	}
	switch strategy := config.In(toolhive.AggregationPath.Child("conflictResolution")); config.Strategy {
	case toolhive.Prefix:
		if config.PrefixFormat == "" {
			c.fatal(config.In(toolhive.StrategyPath.Child("prefixFormat")), "prefixFormat", "the prefix format is empty.",
				`Remove it to get "{workload}_", or use conflictResolution: priority to keep bare names.`)
		}
	case toolhive.Manual:
		if len(config.Entries) == 0 {
			c.fatal(strategy, "manual", "manual needs at least one entry in aggregation.tools, and there is none.",
				"Add an entry, or choose another strategy.")
		}
	case toolhive.Priority:
		if len(config.PriorityOrder) == 0 {
			c.fatal(order, "priority", "priority needs an order of workloads, and there is none.",
				"List the workloads here, the most important first.")
		}
		listed := map[string]bool{}
		for _, entry := range config.Entries {
			listed[entry.Workload] = true
		}
		for i, workload := range config.PriorityOrder {
			if config.Visibility == toolhive.Deny && !listed[workload] {
				c.fatal(order.At(i), key("ranked", workload),
					text.Quote(workload)+" is ranked but has no entry in aggregation.tools, which defaultToolVisibility: deny requires.",
					fmt.Sprintf("Add the entry {workload: %s}, or take it out of priorityOrder.", text.Quote(workload)))
			}
		}
	default:
		c.fatal(strategy, "strategy", text.Quote(string(config.Strategy))+" is not a strategy.", "Use prefix, priority or manual.")
	}
}

func invalidEntries(c *check) {
	seen := map[string]bool{}
	for _, entry := range c.Config.Entries {
		switch place := entry.Place.Child("workload"); {
		case entry.Workload == "":
			c.fatal(place, "workload", "the entry names no workload.", "Name a member of the group.")
		case seen[entry.Workload]:
			c.fatal(place, key("workload", entry.Workload), text.Quote(entry.Workload)+" has an entry already.", "Merge the two entries.")
		}
		seen[entry.Workload] = true
		for _, tool := range slices.Sorted(maps.Keys(entry.Overrides)) {
			if o := entry.Overrides[tool]; o.Name == "" && o.Description == "" {
				c.fatal(o.Place, key("override", entry.Workload, tool), "the override has neither name nor description.",
					fmt.Sprintf("To change only hints, repeat the tool's own name: add name: %s.", text.Quote(tool)), c.Config.Root)
			}
		}
	}
}

func repeatedComposites(c *check) {
	referred := map[toolhive.NameRef]bool{}
	for i, ref := range c.Config.VMCP.Spec.Config.CompositeToolRefs {
		if referred[ref] {
			c.fatal(c.Config.In(toolhive.ConfigPath.Child("compositeToolRefs").At(i)), key("ref", ref.Name),
				text.Quote(ref.Name)+" is referred to twice.", "Remove one of the two.")
		}
		referred[ref] = true
	}
	first := make(map[string]toolhive.Place, len(c.Composites))
	for _, composite := range c.Composites {
		earlier, repeated := first[composite.Name]
		if !repeated {
			first[composite.Name] = composite.Place
			continue
		}
		c.fatal(composite.Place.Child("name"), key("composite", composite.Name),
			fmt.Sprintf("%s is also the name of the composite at %s.", text.Quote(composite.Name), earlier.SeenFrom(composite.Place.Object)),
			"Rename one of the two.", earlier.Object)
	}
}
