package audit

import (
	"context"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// The values of a definition's validationStatus.
const (
	valid   = "Valid"
	invalid = "Invalid"
	unknown = "Unknown"
)

// A definitionResult is what one vMCP's audit found of one definition.
type definitionResult struct {
	spec     [32]byte
	findings []policy.Finding
}

// definitionResults picks out the findings that decide each definition's status.
func definitionResults(report engine.Report) map[string]definitionResult {
	var results map[string]definitionResult
	for _, obj := range report.Config.Objects {
		ref := toolhive.RefTo(obj)
		if ref.Kind != toolhive.KindDefinition {
			continue
		}
		result := definitionResult{spec: obj.Manifest().SpecSum}
		for _, f := range report.Findings {
			if f.Involves(ref) && (denies(f) || f.Softened || f.Unverified()) {
				result.findings = append(result.findings, f)
			}
		}
		if results == nil {
			results = map[string]definitionResult{}
		}
		results[ref.Name] = result
	}
	return results
}

func (r *run) queueDefinitions(server item, of *result) {
	if of == nil {
		return
	}
	for name := range of.definitions {
		r.queue.Add(item{server.namespace, toolhive.Ref{Kind: toolhive.KindDefinition, Name: name}})
	}
}

// auditDefinition gathers what the audits of a definition's vMCPs have found.
func (r *run) auditDefinition(ctx context.Context, it item) (retry bool, err error) {
	ns := r.Watcher.Store.Namespace(it.namespace)
	d, exists := ns.Get(it.ref).(*toolhive.VirtualMCPCompositeToolDefinition)
	if !exists {
		return false, nil
	}
	status := toolhive.DefinitionStatus{ValidationStatus: valid}
	var findings []policy.Finding
	users := ns.Users(it.ref)
	if len(users) == 0 {
		status.ValidationStatus = unknown // no backend has confirmed its steps
		findings = definitionResults(r.Engine.Check(ctx, resolve.Alone(ns, d))[0])[d.Name].findings
	}
	for _, v := range users {
		seen := r.recall(item{it.namespace, toolhive.RefTo(v)})
		if seen == nil || seen.definitions[d.Name].spec != d.Manifest().SpecSum {
			return false, nil // that vMCP is in the queue, and will queue us again
		}
		findings = append(findings, seen.definitions[d.Name].findings...)
	}

	if slices.ContainsFunc(findings, denies) {
		status.ValidationStatus = invalid
	} else if len(findings) > 0 {
		status.ValidationStatus = unknown
	}
	status.ValidationErrors = policy.Lines(policy.Merge(findings), it.ref, messageRunes)
	if status.ValidationStatus == d.Status.ValidationStatus && slices.Equal(status.ValidationErrors, d.Status.ValidationErrors) {
		return false, nil
	}
	return false, cluster.ApplyStatus(ctx, r.Watcher, d, status)
}
