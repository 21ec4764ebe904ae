package unchecked

import (
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// waitingSteps are the steps that wait on one thing.
type waitingSteps struct {
	names []string
	// objects hold the steps.
	objects []toolhive.Ref
}

func (w *waitingSteps) add(composite *surface.Composite, call *surface.Call) {
	w.names = append(w.names, fmt.Sprintf("%s of %s", text.Quote(call.ID), text.Quote(composite.Name)))
	if !slices.Contains(w.objects, composite.Place.Object) {
		w.objects = append(w.objects, composite.Place.Object)
	}
}

// unchecked returns the sentence that says what could not be checked.
func (w *waitingSteps) unchecked(tools string) string {
	if len(w.names) == 0 {
		return " Not checked: " + tools + "."
	}
	names := slices.Sorted(slices.Values(w.names))
	return fmt.Sprintf(" Not checked: %s, and %s %s.", tools, text.Agree(len(names), "step", "steps"), text.Join(names))
}

// Unverified is the rule unverified. It guards against silence being taken for approval. It says which
// checks could not be made, and why.
func Unverified(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	reportMissingObjects(facts, &r)
	reportLongTemplates(facts, &r)
	reportUnreadComposites(facts, &r)
	if facts.Config.VMCP == nil {
		return r.Findings()
	}
	reportEmbeddingServer(facts, &r)
	reportLargePodTemplate(facts, &r)
	strays := facts.Group.Strays()
	onBackend, onStray, onGroup := reportAwaitedWorkloads(facts, &r)
	for _, w := range strays {
		reportStray(facts, &r, w, onStray[w.GetName()])
	}
	// A mistyped name, or a missing MCPGroup, is reported already as the reason for an empty group.
	group := toolhive.Ref{Kind: toolhive.KindGroup, Name: facts.Config.VMCP.Group()}
	if len(strays) == 0 && !slices.ContainsFunc(facts.Config.Missing, func(m resolve.Missing) bool { return m.Ref == group }) {
		reportEmptyGroup(facts, &r, onGroup)
	}
	for _, b := range facts.Backends {
		if !waitsForMissingObject(facts, b) {
			reportUncheckedTools(facts, &r, b, onBackend[b])
		}
	}
	return r.Findings()
}

// waitsForMissingObject reports whether the finding about a missing object says all that is in doubt of a backend.
func waitsForMissingObject(facts *facts.Facts, b *surface.Backend) bool {
	if b.Catalog.Known() {
		return b.AwaitsToolConfig()
	}
	return b.Workload != nil && slices.ContainsFunc(facts.Config.Missing, func(m resolve.Missing) bool { return m.Place.Object == b.Place.Object })
}

func reportMissingObjects(facts *facts.Facts, r *finding.Report) {
	for _, missing := range facts.Config.Missing {
		f := finding.Finding{
			Place: missing.Place, Key: missing.Ref.String(), Remedy: similarObject(facts, r, missing.Ref).Or("Create it, or correct the name."),
			Message: fmt.Sprintf("%s does not exist, so nothing that rests on it is checked. The operator deploys nothing for %s until it does.", missing.Ref, missing.Place.Object),
		}
		if facts.Config.Namespace.Forbidden(missing.Ref.Kind) {
			f.Message = fmt.Sprintf("%s is not checked, as there is no right to read that kind. The operator deploys nothing for %s unless it exists.", missing.Ref, missing.Place.Object)
			f.Remedy = "Grant get, list and watch on it, as vmcp-guard's chart does."
		}
		if facts.Before != nil && facts.Before.Config.Namespace.Get(missing.Ref) != nil {
			f.Message = fmt.Sprintf("this deletion leaves %s without %s, and the operator will not reconcile it until that is back.", missing.Place.Object, missing.Ref)
			f.Remedy = "Remove the reference first."
		}
		r.Add(f)
	}
}

func reportEmptyGroup(facts *facts.Facts, r *finding.Report, steps waitingSteps) {
	if len(facts.Backends) > 0 || !facts.Group.IsEmpty() && !facts.Config.Inline() {
		return
	}
	if v := facts.Config.VMCP; v.Standalone {
		r.Add(finding.Finding{
			Place: facts.Config.In(toolhive.ConfigPath.Child("groupRef")), Key: "empty", Related: steps.objects,
			Message: fmt.Sprintf("the vmcp command finds the members of group %s only when it runs.", text.Quote(v.Spec.Config.GroupRef)) + steps.unchecked("any tool"),
			Remedy:  "To have them checked, list them under backends.",
		})
		return
	}
	message := fmt.Sprintf("group %s has no members yet.", text.Quote(facts.Config.VMCP.Group()))
	if !facts.Group.IsEmpty() {
		message = fmt.Sprintf("group %s has no member that the vMCP can use.", text.Quote(facts.Config.VMCP.Group()))
	}
	if facts.Config.Inline() {
		message += " Under outgoingAuth.source: inline, the operator deploys nothing until it has one."
	}
	r.Add(finding.Finding{
		Place: facts.Config.In(toolhive.SpecPath.Child("groupRef")), Key: "empty", Related: steps.objects,
		Message: message + steps.unchecked("any tool"), Remedy: "Backends join it through their spec.groupRef.name.",
	})
}

// reportEmbeddingServer reports one that the operator has seen, and that is not ready.
func reportEmbeddingServer(facts *facts.Facts, r *finding.Report) {
	reference := facts.Config.VMCP.Spec.EmbeddingServerRef
	if reference == nil {
		return
	}
	ref := toolhive.Ref{Kind: toolhive.KindEmbeddingServer, Name: reference.Name}
	server, _ := facts.Config.Namespace.Stored(ref).(*toolhive.EmbeddingServer)
	if server == nil || server.Status.Phase == "" || server.Status.Phase == "Ready" {
		return
	}
	r.Add(finding.Finding{
		Place: facts.Config.In(toolhive.SpecPath.Child("embeddingServerRef").Child("name")), Key: ref.String(),
		Message: fmt.Sprintf("%s is not ready (phase %s). The operator deploys nothing for %s until it is.", ref, text.Quote(server.Status.Phase), facts.Config.Root),
	})
}

func reportLargePodTemplate(facts *facts.Facts, r *finding.Report) {
	if toolhive.CountValues(facts.Config.VMCP.Spec.PodTemplateSpec.Raw) > toolhive.MaxPodTemplateValues {
		r.Add(finding.Finding{
			Place: facts.Config.In(toolhive.PodTemplatePath), Key: "podTemplateSpec", Remedy: "Shorten it.",
			Message: fmt.Sprintf("the template is over the limit of %d values, so it is not checked.", toolhive.MaxPodTemplateValues),
		})
	}
}

func reportUnreadComposites(known *facts.Facts, r *finding.Report) {
	for _, c := range known.Unread {
		r.Add(finding.Finding{
			Place: c.Place, Key: finding.Key("unread", c.Identity), Related: []toolhive.Ref{known.Config.Root}, Remedy: "Split the vMCP.",
			Message: fmt.Sprintf("the vMCP and its definitions together are over the limit of %d MiB or %d values, so the text of %s is not checked.",
				facts.MaxSpecBytes>>20, toolhive.MaxSpecValues, text.Quote(c.Name)),
		})
	}
}

func reportLongTemplates(facts *facts.Facts, r *finding.Report) {
	for _, w := range facts.Workflows {
		for _, t := range w.Templates {
			if errors.Is(t.Err, tmpl.ErrTooLong) {
				r.Add(finding.Finding{
					Place: t.Place, Key: w.Address(t.Place), Remedy: "Shorten it.",
					Message: fmt.Sprintf("the template is over the limit of %d KiB, %d parentheses or %d variables, so it is not checked.", tmpl.MaxBytes>>10, tmpl.MaxParentheses, tmpl.MaxVariables),
				})
			}
		}
	}
}

// reportAwaitedWorkloads reports the steps that wait for a workload to join the
// group. It returns the steps that wait on a backend, on a stray workload, or on an empty group.
func reportAwaitedWorkloads(facts *facts.Facts, r *finding.Report) (
	onBackend map[*surface.Backend]waitingSteps, onStray map[string]waitingSteps, onGroup waitingSteps,
) {
	onBackend = map[*surface.Backend]waitingSteps{}
	onStray = map[string]waitingSteps{}
	for _, composite := range facts.Composites {
		for i := range composite.Calls {
			call := &composite.Calls[i]
			if call.Target != nil {
				continue
			}
			switch awaited := facts.Unresolved.Awaited(call.Tool); {
			case awaited.Backend != nil:
				steps := onBackend[awaited.Backend]
				steps.add(composite, call)
				onBackend[awaited.Backend] = steps
			case awaited.EmptyGroup:
				onGroup.add(composite, call)
			case facts.Group.IsStray(awaited.Workload):
				steps := onStray[awaited.Workload]
				steps.add(composite, call)
				onStray[awaited.Workload] = steps
			case awaited.Workload != "":
				r.Add(finding.Finding{
					Place: composite.PlaceOf(call).Child("tool"), Key: finding.UnresolvedKey(composite, call), Masks: true,
					Message: fmt.Sprintf("step %s calls %s, which no backend lists. It may be a tool of %s, which is not in group %s yet. Until then the vMCP drops %s.",
						text.Quote(call.ID), text.Quote(call.Tool), text.Quote(awaited.Workload), text.Quote(facts.Config.VMCP.Group()), text.Quote(composite.Name)),
					Remedy: facts.Unresolved.SuggestTool(r, call.Tool).Or("Add that workload, or correct the name."),
				})
			}
		}
	}
	return onBackend, onStray, onGroup
}

// reportUncheckedTools reports what is not known of one backend's tools.
func reportUncheckedTools(facts *facts.Facts, r *finding.Report, b *surface.Backend, steps waitingSteps) {
	outOfDate := b.Catalog.Evidence == catalog.LastKnown && !b.Reliable
	inDoubt := !b.Catalog.Known() || outOfDate || len(steps.names) > 0 || len(b.Catalog.Notes) > 0
	if !inDoubt || !facts.Matters(b) {
		return
	}
	name := text.Quote(b.Name)
	f := finding.Finding{Place: b.Place, Key: finding.Key("backend", b.Name), Topics: []string{finding.UnlistedTopic(b)}, Related: steps.objects}
	if b.Workload != nil {
		f.Place = facts.Config.In(toolhive.SpecPath.Child("groupRef"))
	}
	for _, note := range b.Catalog.Notes {
		r.Add(finding.Finding{Place: f.Place, Key: finding.Key(f.Key, note), Message: fmt.Sprintf("backend %s %s.", name, note), Remedy: "Tell the server's authors."})
	}
	switch {
	case !b.Catalog.Known():
		f.AboutBackend = b.Place.Object
		f.Message = fmt.Sprintf("backend %s is %s: %s.%s", name, b.Catalog.Evidence, b.Catalog.Reason, steps.unchecked("its tools"))
		f.Remedy = howToVerify(b)
	case len(steps.names) > 0:
		f.Message = finding.Uncertainty(b) + "." + steps.unchecked("some of its tools")
	case outOfDate:
		f.AboutBackend = b.Place.Object
		f.Message = fmt.Sprintf("backend %s is checked against its last known tools, since %s.", name, b.Catalog.Reason)
	default:
		return
	}
	r.Add(f)
}

func howToVerify(b *surface.Backend) string {
	switch {
	case b.ServesNothing():
		return ""
	case b.Catalog.OverLimit:
		return "Bring the vMCP under that limit."
	case b.RollingOut:
		return "The audit will check them when the rollout ends."
	case b.Workload != nil:
		return fmt.Sprintf("Until it can be listed, you can declare its tools: put a JSON array of MCP tools in its annotation %s.", toolhive.DeclaredAnnotation)
	default:
		return ""
	}
}
