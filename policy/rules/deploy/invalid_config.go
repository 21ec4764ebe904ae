package deploy

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// InvalidConfig is the rule invalid-config. It guards against configurations that the API server
// stores, and that the operator then does not deploy, or the vMCP does not start with. This file
// covers whole objects. Each other invalid_*.go file covers one section of them.
func InvalidConfig(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, obj := range facts.Config.Objects {
		checkDecoding(facts, &r, obj)
	}
	if v := facts.Config.VMCP; v != nil {
		if v.Manifest().Malformed != nil {
			return r.Findings()
		}
		checkGroupRefs(facts, &r)
		checkStrategy(facts, &r)
		checkEntries(facts, &r)
		checkCompositeNames(facts, &r)
		checkServer(facts, &r)
	}
	checkProxyToolConfigs(facts, &r)
	checkTexts(facts, &r)
	checkReferences(facts, &r)
	for _, w := range facts.Workflows {
		checkCompositeDurations(facts, &r, w)
	}
	return r.Findings()
}

func checkDecoding(facts *facts.Facts, r *finding.Report, obj toolhive.Object) {
	bad := obj.Manifest().Malformed
	if bad == nil {
		return
	}
	place := toolhive.Place{Object: toolhive.RefTo(obj), Path: bad.Path}
	if bad.Oversize {
		r.Add(finding.Finding{
			Place: place, Key: finding.Key("oversize", place.Object.String()), Remedy: "Split it.", Masks: true,
			Message: fmt.Sprintf("the spec is over vmcp-guard's limit of %s, and cannot be checked.", bad.Problem),
		})
		return
	}
	o := finding.PodExits
	if v := facts.Config.VMCP; isFreeForm(bad.Path) && (v == nil || !v.Standalone) {
		o = finding.OperatorStops
	}
	r.Add(malformedFinding(place.Object, bad, o))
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

func malformedFinding(object toolhive.Ref, bad *toolhive.Malformed, o finding.Failure) finding.Finding {
	place := toolhive.Place{Object: object, Path: bad.Path}
	f := o.At(place, "this value "+bad.Problem+".", "Correct it; the other checks wait until then.")
	f.Key = finding.Key("malformed", object.String(), bad.Path.Key)
	f.Masks = true
	if bad.Suggested != nil {
		f.Remedy = fmt.Sprintf("Write %s; the other checks wait until then.", text.Plain(string(bad.Suggested), 100))
		f.Fixes = finding.CertainFix(finding.Edit{Op: finding.OpSet, Place: place, Value: bad.Suggested})
	}
	return f
}

// checkGroupRefs reports the forms of groupRef that only old CRDs accept.
func checkGroupRefs(facts *facts.Facts, r *finding.Report) {
	v := facts.Config.VMCP
	if v.Standalone || facts.Config.Namespace.Fields(toolhive.KindVMCP).Keys["groupRef"] == nil {
		return
	}
	reportOldForm := func(place toolhive.Place, problem string) {
		groupRef := toolhive.Place{Object: place.Object, Path: toolhive.SpecPath.Child("groupRef")}
		r.Add(finding.Finding{
			Place: place, Key: finding.Key("groupRef", place.Object.String()), Fatal: place.Object == facts.Config.Root,
			Message: problem + " The API server refuses this form.",
			Remedy:  fmt.Sprintf("Set spec.groupRef to {name: %s}.", text.Quote(v.Group())),
			Fixes:   finding.CertainFix(finding.Set(groupRef, toolhive.NameRef{Name: v.Group()})),
		})
	}
	const asString = "groupRef is a string, as in old ToolHive releases."
	switch place := facts.Config.In(toolhive.SpecPath.Child("groupRef")); {
	case v.Spec.GroupRef.AsString:
		reportOldForm(place, asString)
	case v.Spec.GroupRef.Name == "" && v.Group() != "":
		reportOldForm(facts.Config.In(toolhive.ConfigPath.Child("groupRef")), "the group is named only under spec.config, as in old ToolHive releases.")
	case v.Group() == "":
		f := finding.Fatal(place, "groupRef", "no group is named.", "Set spec.groupRef.name to an MCPGroup.")
		f.Masks = true
		r.Add(f)
	}
	for _, b := range facts.Backends {
		if b.Workload != nil && b.Workload.Body().Spec.GroupRef.AsString {
			reportOldForm(b.Place, asString)
		}
	}
}

func checkCompositeNames(facts *facts.Facts, r *finding.Report) {
	for i, ref := range facts.Config.VMCP.Spec.Config.CompositeToolRefs {
		if !r.First("reference", ref.Name) {
			place := facts.Config.In(toolhive.ConfigPath.Child("compositeToolRefs").At(i))
			r.Add(finding.Fatal(place, finding.Key("ref", ref.Name), text.Quote(ref.Name)+" is referred to twice.", "Remove one of the two."))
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
		f := finding.Fatal(composite.Place.Child("name"), finding.Key("composite", composite.Name), problem, "Rename one of the two.")
		f.Related = []toolhive.Ref{earlier.Place.Object}
		if earlier.Place.Object != composite.Place.Object {
			f.Remedy += finding.SwapAdvice
		}
		r.Add(f)
	}
}

// checkReferences reports each reference of the vMCP to a name that no object can have.
func checkReferences(facts *facts.Facts, r *finding.Report) {
	for _, missing := range facts.Config.Missing {
		if missing.Place.Object == facts.Config.Root && len(validation.IsDNS1123Subdomain(missing.Ref.Name)) > 0 {
			r.Add(finding.NotDeployed.At(missing.Place, fmt.Sprintf("no %s can have the name %s.", missing.Ref.Kind, text.Quote(missing.Ref.Name)),
				"Write its metadata.name, which has only lower-case letters, digits, hyphens and dots, or remove the reference."))
		}
	}
}
