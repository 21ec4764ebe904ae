package judge

import (
	"fmt"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// guesses returns a finding for each part of a vMCP's metadata that a guardrail reads, and that the files do not settle.
func (j *Judgement) guesses(guardrails *guardrail.Set) []policy.Found {
	d := j.Document()
	if d == nil || !j.IsServer() || d.Standalone {
		return nil
	}
	var found []policy.Found
	add := func(field, why, remedy string) {
		names := guardrails.Reading(field, "")
		if len(names) == 0 {
			return
		}
		found = append(found, policy.NotChecked(j.resolved.Root, finding.Finding{
			Place: j.resolved.In((*toolhive.Path)(nil).Child("metadata").Child(field)), Key: "guessed " + field, Remedy: remedy,
			Message: fmt.Sprintf("%s %s %s the vMCP's %s, and %s. The verdict in the cluster may differ.",
				text.Agree(len(names), "guardrail", "guardrails"), text.QuoteAll(names), text.Agree(len(names), "reads", "read"), field, why),
		}))
	}
	addUnfilled := func(field, value string) {
		if placeholders := manifest.AllPlaceholders(value); len(placeholders) > 0 {
			add(field, text.QuoteAll(text.Distinct(placeholders))+" there is not filled in", "To check it, pipe the manifests in with their values.")
		}
	}
	if d.GuessedNamespace {
		add("namespace", fmt.Sprintf("neither its file nor a deployer names one, so %s is a guess", text.Quote(j.View.Name)), "Set metadata.namespace, or pass -n.")
	}
	addUnfilled("namespace", j.View.Name)
	addUnfilled("name", d.Object.GetName())
	addUnfilled("labels", fmt.Sprint(d.Object.GetLabels()))
	return found
}

// doubtForUnfilled casts doubt on each breach of a guardrail that reads a namespace, a name or a label which is not filled in.
func (j *Judgement) doubtForUnfilled(found []policy.Found, guardrails *guardrail.Set) {
	d := j.Document()
	if d == nil || guardrails == nil {
		return
	}
	byGuardrail := map[string][]string{}
	add := func(field, key, value string) {
		for _, name := range guardrails.Reading(field, key) {
			byGuardrail[name] = append(byGuardrail[name], manifest.AllPlaceholders(value)...)
		}
	}
	add("namespace", "", j.View.Name)
	add("name", "", d.Object.GetName())
	labels := d.Object.GetLabels()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		add("labels", key, labels[key])
	}
	for i := range found {
		if placeholders := byGuardrail[found[i].Guardrail]; len(placeholders) > 0 {
			found[i].Doubt = &finding.Doubt{Placeholders: text.Distinct(placeholders)}
		}
	}
}
