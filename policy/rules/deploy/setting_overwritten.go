// The part of setting-ignored that reports the fields which the operator
// overwrites, and those which vmcp never reads. In a cluster the CRD's defaults
// are filled in before we see an object, so a field at its default is never reported.

package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// ignored returns the finding for a field that does nothing. To remove it is then always safe.
func ignored(place toolhive.Place, message, remedy string) finding.Finding {
	return finding.Finding{Place: place, Key: finding.FieldOf(place), Message: message, Remedy: remedy, Fixes: finding.PossibleFix(finding.Remove(place)), Cure: finding.InPlace}
}

func checkOverwrittenConfig(facts *facts.Facts, r *finding.Report) {
	v := facts.Config.VMCP
	config := &v.Spec.Config
	report := func(written bool, field, source string) {
		if written {
			r.Add(ignored(facts.Config.In(toolhive.ConfigPath.Child(field)), "the operator overwrites this with "+source+".", "Set it there, and remove this."))
		}
	}
	report(config.Name != "" && config.Name != v.Name, "name", "metadata.name")
	report(config.GroupRef != "" && config.GroupRef != v.Group(), "groupRef", "spec.groupRef")
	report(config.IncomingAuth.Type != "" || config.IncomingAuth.OIDC != nil || config.IncomingAuth.Authz.Type != "", "incomingAuth", "spec.incomingAuth")
	report(config.OutgoingAuth != nil, "outgoingAuth", "spec.outgoingAuth")
	report(config.SessionStorage != nil, "sessionStorage", "spec.sessionStorage")
	report(config.Telemetry != nil, "telemetry", "the MCPTelemetryConfig of spec.telemetryConfigRef")
	headers, _ := v.PassthroughHeaders()
	report(len(config.PassthroughHeaders) > 0 && !slices.Equal(headers, config.PassthroughHeaders), "passthroughHeaders", "spec.passthroughHeaders")

	if len(config.Backends) > 0 && facts.Config.Inline() {
		r.Add(ignored(facts.Config.In(toolhive.ConfigPath.Child("backends")), "under outgoingAuth.source: inline, the operator overwrites this list with the group's members.",
			"Make each an MCPServerEntry of the group, or use source: discovered."))
	}
	if config.Optimizer != nil && config.Optimizer.EmbeddingService != "" && v.Spec.EmbeddingServerRef != nil {
		r.Add(ignored(facts.Config.In(optimizerPath.Child("embeddingService")), "the operator overwrites this with the address of spec.embeddingServerRef.", "Remove one of the two."))
	}
	if auth := &v.Spec.IncomingAuth; auth.Type == toolhive.AuthAnonymous && auth.OIDCConfigRef != nil {
		r.Add(ignored(facts.Config.In(oidcConfigRefPath), "the type is anonymous, so this is not read, and callers need no token.", "Set the type to oidc, or remove this."))
	}
}

func checkUnusedCredentials(facts *facts.Facts, r *finding.Report) {
	auth := &facts.Config.VMCP.Spec.OutgoingAuth
	for at, choice := range auth.Choices {
		if choice.Type == toolhive.ChoiceDiscovered && choice.ExternalAuthConfigRef.Name != "" {
			r.Add(ignored(facts.Config.In(at.Child("externalAuthConfigRef")), "the type is discovered, so this is not read.", "Set the type to externalAuthConfigRef, or remove this."))
		}
	}
	if facts.Config.Inline() {
		return
	}
	report := func(at *toolhive.Path, members []toolhive.Ref) {
		names := make([]string, len(members))
		for i, member := range members {
			names[i] = member.Name
		}
		r.Add(finding.Finding{
			Place: facts.Config.In(at), Key: finding.FieldOf(facts.Config.In(at)), Related: members,
			Message: fmt.Sprintf("under source: discovered, a member of the group gets only its own credentials, so these never reach %s. A backend that needs them would be lost.", text.QuoteAll(names)),
			Remedy:  "Set the backend's own externalAuthConfigRef, or use source: inline.",
		})
	}
	keptWithoutOwn := func() bool { return facts.Config.Release.Has(release.DiscoveryKeepsCredentials) }
	hasDefault := sendsCredentials(facts, auth.Default)
	var withoutDefault []toolhive.Ref
	for _, b := range facts.Backends {
		if b.Workload == nil {
			continue
		}
		own := b.Workload.Body().Spec.ExternalAuthConfigRef.Name
		choice, named := auth.Backends[b.Name]
		switch {
		case named && choice.ConfigName() != own && sendsCredentials(facts, choice) && (own != "" || !keptWithoutOwn()):
			report(toolhive.OutgoingAuthPath.Child("backends").Child(b.Name), []toolhive.Ref{b.Place.Object})
		case !named && own == "" && hasDefault && !keptWithoutOwn():
			withoutDefault = append(withoutDefault, b.Place.Object)
		}
	}
	if len(withoutDefault) > 0 {
		report(toolhive.OutgoingAuthPath.Child("default"), withoutDefault)
	}
}

// sendsCredentials reports whether a choice names credentials that exist, and that send a backend something.
func sendsCredentials(facts *facts.Facts, choice toolhive.BackendAuth) bool {
	config := facts.Config.AuthConfig(choice.ConfigName())
	return config != nil && config.Spec.Type != toolhive.Unauthenticated
}

func checkUnreadOperations(facts *facts.Facts, r *finding.Report) {
	installed := facts.Config.Release
	operational := &facts.Config.VMCP.Spec.Config.Operational
	if timeouts := operational.Timeouts; timeouts != nil {
		const message, remedy = "vmcp never reads this timeout.", "Remove it. A composite and its steps have timeouts that do apply."
		if length, ok := timeouts.Default.Value(); ok && length != defaultTimeout && !installed.Has(release.TimeoutsApply) {
			r.Add(ignored(facts.Config.In(timeoutsPath.Child("default")), message, remedy))
		}
		if len(timeouts.PerWorkload) > 0 && !installed.Has(release.TimeoutsApply) {
			r.Add(ignored(facts.Config.In(timeoutsPath.Child("perWorkload")), message, remedy))
		}
	}
	if handling := operational.FailureHandling; handling != nil && handling.PartialFailureMode == "best_effort" && !installed.Has(release.PartialFailureModeIsRead) {
		r.Add(ignored(facts.Config.In(failureHandlingPath.Child("partialFailureMode")), "vmcp never reads this. It always goes on without a backend that fails.", "Remove it."))
	}
}

// checkOtherStrategies reports the settings of a strategy that is not the chosen one.
func checkOtherStrategies(facts *facts.Facts, r *finding.Report) {
	config := facts.Config
	if !slices.Contains([]toolhive.Strategy{toolhive.Prefix, toolhive.Priority, toolhive.Manual}, config.Strategy) {
		return
	}
	report := func(field string, reader toolhive.Strategy) {
		r.Add(ignored(config.In(toolhive.StrategyPath.Child(field)), fmt.Sprintf("only the strategy %s reads this, and conflictResolution is %s.", reader, config.Strategy),
			"Remove it, or choose that strategy."))
	}
	if config.Strategy != toolhive.Priority && len(config.VMCP.Spec.Config.Aggregation.ConflictResolutionConfig.PriorityOrder) > 0 {
		report("priorityOrder", toolhive.Priority)
	}
	if config.Strategy != toolhive.Prefix && config.PrefixFormat != resolve.DefaultPrefixFormat && config.PrefixFormat != "" {
		report("prefixFormat", toolhive.Prefix)
	}
}

// checkUnreadStepFields reports the fields that a step of its type does not use.
func checkUnreadStepFields(facts *facts.Facts, r *finding.Report, w *workflow.Workflow) {
	add := func(written bool, f finding.Finding) {
		if written {
			f.Key = w.Address(f.Place)
			r.Add(f)
		}
	}
	for i := range w.Steps {
		step := &w.Steps[i]
		place := w.Place.Child("steps").At(i)
		if onError := step.OnError; onError.RetryCount > 0 && slices.Contains([]string{"", "abort", "continue"}, onError.Action) {
			add(true, ignored(place.Child("onError").Child("retryCount"), "the action is not retry, so the step is never retried.", "Set action: retry, or remove this."))
		}
		if step.Is(toolhive.StepTool) && step.Tool != "" && (step.Collection != "" || step.Step != nil) {
			const message, remedy = "only a step of type forEach reads this, so the tool is called once.", "Set type: forEach and move the tool into step, or remove this."
			add(step.Collection != "", ignored(place.Child("collection"), message, remedy))
			add(step.Step != nil, ignored(place.Child("step"), message, remedy))
		}
		if !step.Is(toolhive.StepForEach) || step.Step == nil {
			continue
		}
		addInner := func(written bool, field string) {
			add(written && !facts.Config.Release.Has(release.InnerStepIsRead), ignored(place.Child("step").Child(field),
				"a loop does not read this field of its inner step.", "Put it on the forEach step, where it applies to the whole loop, or remove it."))
		}
		_, hasTimeout := step.Step.Timeout.Value()
		addInner(step.Step.Condition != "", "condition")
		addInner(len(step.Step.DependsOn) > 0, "dependsOn")
		addInner(hasTimeout, "timeout")
		addInner(step.Step.OnError.Action == "continue" && step.OnError.Action != "continue", "onError")
	}
}

// checkProxyHints reports hints in a tool config that only backends' own proxies apply.
func checkProxyHints(facts *facts.Facts, r *finding.Report) {
	for _, b := range facts.Backends {
		if b.ToolConfig == nil || !r.First("proxy", b.ToolConfig.Name) {
			continue
		}
		ref := toolhive.RefTo(b.ToolConfig)
		if slices.ContainsFunc(facts.Config.Namespace.Users(ref), func(v *toolhive.VirtualMCPServer) bool { return v.Refers(ref) }) {
			continue
		}
		overrides := b.ToolConfig.Spec.ToolsOverride
		for _, tool := range slices.Sorted(maps.Keys(overrides)) {
			override := overrides[tool]
			if override.Annotations == (toolhive.Annotations{}) || override.ChangesOnlyHints() {
				continue
			}
			place := toolhive.Place{Object: ref, Path: toolhive.SpecPath.Child("toolsOverride").Child(tool).Child("annotations")}
			f := ignored(place, fmt.Sprintf("the proxy of %s applies only an override's name and description.", b.Place.Object), "Set the hints in the vMCP's aggregation.tools.")
			f.Related = []toolhive.Ref{b.Place.Object}
			f.Cure = finding.InAnyObject
			r.Add(f)
		}
	}
}

func checkUnknownPodKey(facts *facts.Facts, r *finding.Report) {
	unknown := facts.Specs.Pod().UnknownKey
	if unknown == nil || strings.HasPrefix(unknown.Key, "$") { // Those are directives of the merge.
		return
	}
	f := ignored(facts.Config.In(unknown), "a pod template has no such field here, so the operator drops it.", "Correct its name or its place.")
	r.Add(f)
}
