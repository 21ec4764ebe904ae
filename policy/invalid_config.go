// invalid-config guards against configurations that the API server stores, and
// that the operator then does not deploy, or the vMCP does not start with. This
// file covers whole objects. Each other invalid_*.go file covers one section of them.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const wontStart = " The vMCP would not start."

// fatal returns the finding for a problem that stops the pod.
func fatal(place toolhive.Place, identity, problem, remedy string, fixes ...Fix) Finding {
	return Finding{Place: place, Key: identity, Message: problem + wontStart, Remedy: remedy, Fixes: fixes, Fatal: true}
}

func invalidConfig(facts *Facts) []Finding {
	var r report
	for _, obj := range facts.Config.Objects {
		checkDecoding(facts, &r, obj)
		checkWaivers(facts, &r, toolhive.RefTo(obj))
	}
	if v := facts.Config.VMCP; v != nil {
		if v.Manifest().Malformed != nil {
			return r.findings
		}
		checkGroupRefs(facts, &r)
		checkStrategy(facts, &r)
		checkEntries(facts, &r)
		checkCompositeNames(facts, &r)
		checkServer(facts, &r)
	}
	checkProxyToolConfigs(facts, &r)
	for _, w := range facts.workflows {
		checkComposite(&r, w)
		checkCompositeDurations(facts, &r, w)
	}
	return r.findings
}

func checkDecoding(facts *Facts, r *report, obj toolhive.Object) {
	bad := obj.Manifest().Malformed
	if bad == nil {
		return
	}
	place := toolhive.Place{Object: toolhive.RefTo(obj), Path: bad.Path}
	if bad.Oversize {
		r.add(Finding{
			Place: place, Key: key("oversize", place.Object.String()), Remedy: "Split it.", Masks: true,
			Message: fmt.Sprintf("the spec is over vmcp-guard's limit of %d values or %d levels, and cannot be checked.", toolhive.MaxSpecValues, toolhive.MaxSpecDepth),
		})
		return
	}
	o := podExits
	if v := facts.Config.VMCP; isFreeForm(bad.Path) && (v == nil || !v.Standalone) {
		o = operatorStops
	}
	r.add(malformedFinding(place.Object, bad, o))
}

// isFreeForm reports whether a path leads into an inner step or a nested output
// property. The CRDs have no schema for those, so the API server stores any value.
func isFreeForm(path *toolhive.Path) bool {
	segments := path.Segments()
	for i := range len(segments) - 3 {
		outer := segments[i].Key
		inner := segments[i+2].Key
		if outer == "steps" && inner == "step" || outer == "properties" && inner == "properties" {
			return true
		}
	}
	return false
}

func malformedFinding(object toolhive.Ref, bad *toolhive.Malformed, o outcome) Finding {
	place := toolhive.Place{Object: object, Path: bad.Path}
	f := o.at(place, "this value "+bad.Problem+".", "Correct it; the other checks wait until then.")
	f.Key = key("malformed", object.String(), bad.Path.Key)
	f.Masks = true
	if bad.Suggested != nil {
		f.Remedy = fmt.Sprintf("Write %s; the other checks wait until then.", text.Plain(string(bad.Suggested), 100))
		f.Fixes = certainFix(Edit{Op: Set, Place: place, Value: bad.Suggested})
	}
	return f
}

func checkWaivers(facts *Facts, r *report, ref toolhive.Ref) {
	for _, mistake := range facts.waivers[ref].mistakes {
		r.add(Finding{
			Place: toolhive.Place{Object: ref, Path: toolhive.AnnotationsPath.Child(toolhive.WaiveAnnotation)},
			Key:   key("waiver", ref.String(), mistake.Error()), Advisory: true,
			Message: mistake.Error() + ". The line would waive nothing.",
			Remedy:  `Write one "rule-id: reason" a line.`,
		})
	}
}

// checkGroupRefs reports the forms of groupRef that only old CRDs accept.
func checkGroupRefs(facts *Facts, r *report) {
	v := facts.Config.VMCP
	if v.Standalone || facts.Config.Namespace.Fields(toolhive.KindVMCP).Keys["groupRef"] == nil {
		return
	}
	reportOldForm := func(place toolhive.Place, problem string) {
		groupRef := toolhive.Place{Object: place.Object, Path: toolhive.SpecPath.Child("groupRef")}
		r.add(Finding{
			Place: place, Key: key("groupRef", place.Object.String()), Fatal: place.Object == facts.Config.Root,
			Message: problem + " The API server refuses this form.",
			Remedy:  fmt.Sprintf("Set spec.groupRef to {name: %s}.", text.Quote(v.Group())),
			Fixes:   certainFix(set(groupRef, toolhive.NameRef{Name: v.Group()})),
		})
	}
	const asString = "groupRef is a string, as in old ToolHive releases."
	switch place := facts.Config.In(toolhive.SpecPath.Child("groupRef")); {
	case v.Spec.GroupRef.AsString:
		reportOldForm(place, asString)
	case v.Spec.GroupRef.Name == "" && v.Group() != "":
		reportOldForm(facts.Config.In(toolhive.ConfigPath.Child("groupRef")), "the group is named only under spec.config, as in old ToolHive releases.")
	case v.Group() == "":
		f := fatal(place, "groupRef", "no group is named.", "Set spec.groupRef.name to an MCPGroup.")
		f.Masks = true
		r.add(f)
	}
	for _, b := range facts.Backends {
		if b.Workload != nil && b.Workload.Body().Spec.GroupRef.AsString {
			reportOldForm(b.Place, asString)
		}
	}
}

// swapAdvice is for a name that two objects claim. They are written one at a time, so neither can take the other's name first.
const swapAdvice = " To swap two names, go through a temporary name: apply that first, and then the other two renames."

func checkCompositeNames(facts *Facts, r *report) {
	for i, ref := range facts.Config.VMCP.Spec.Config.CompositeToolRefs {
		if !r.first("reference", ref.Name) {
			place := facts.Config.In(toolhive.ConfigPath.Child("compositeToolRefs").At(i))
			r.add(fatal(place, key("ref", ref.Name), text.Quote(ref.Name)+" is referred to twice.", "Remove one of the two."))
		}
	}
	first := make(map[string]*surface.Composite, len(facts.Composites))
	for _, composite := range facts.Composites {
		earlier, repeated := first[composite.Name]
		if !repeated {
			first[composite.Name] = composite
			continue
		}
		problem := fmt.Sprintf("%s is also the name of the composite at %s.", text.Quote(composite.Name), earlier.Place.SeenFrom(composite.Place.Object))
		f := fatal(composite.Place.Child("name"), key("composite", composite.Name), problem, "Rename one of the two.")
		f.Related = []toolhive.Ref{earlier.Place.Object}
		if earlier.Place.Object != composite.Place.Object {
			f.Remedy += swapAdvice
		}
		r.add(f)
	}
}
