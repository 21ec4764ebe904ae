package judge

import (
	"context"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/policy"
)

// A Result is the judgement of a whole workspace.
type Result struct {
	Workspace  *workspace.Workspace
	Judgements []Judgement
	// Findings has each fault once for every variant and namespace that has it.
	Findings []Finding
}

// A Finding is one of the engine's, with the view in which it was made.
type Finding struct {
	policy.Weighed
	View *workspace.View
	// Position is the zero Position for an object of the cluster.
	Position manifest.Position
}

// Document returns the text of the object at fault, or nil if it is the cluster's.
func (f *Finding) Document() *manifest.Document { return f.View.Documents[f.Place.Object] }

// Check loads a source, and finds all that is wrong in it.
func (g *Judge) Check(ctx context.Context, source workspace.Source) (*Result, error) {
	w, err := source.Load(ctx)
	if err != nil {
		return nil, err
	}
	validator, err := newCRDValidator(w.CRDs, g.Cluster)
	if err != nil {
		return nil, err
	}
	refusals, err := validator.validateAll(ctx, w.Views)
	if err != nil {
		return nil, err
	}
	result := &Result{Workspace: w, Judgements: g.All(ctx, w)}
	if len(source.Paths) == 0 {
		g.compareWithRunning(ctx, result.Judgements)
	}
	members := membersByServer(result.Judgements)
	found := map[*workspace.View][]policy.Weighed{}
	// inNamespace holds the findings of all variants, since these share documents.
	inNamespace := map[string][]policy.Weighed{}
	for i := range result.Judgements {
		j := &result.Judgements[i]
		findings := j.withoutEntriesOfOtherVariants(members)
		found[j.View] = append(found[j.View], findings...)
		inNamespace[j.View.Name] = append(inNamespace[j.View.Name], findings...)
	}
	for _, v := range w.Views {
		// No waiver can sway the API server, so these are weighed without any.
		refused := g.Settings.Weigher(v.Name, nil).WeighAll(notYetDenied(refusals[v], inNamespace[v.Name]))
		for _, f := range policy.Merge(slices.Concat(found[v], refused, g.exposures(ctx, v))) {
			placed := Finding{Weighed: f, View: v}
			if d := placed.Document(); d != nil {
				placed.Position = d.Locate(f.Place.Path)
			}
			result.Findings = append(result.Findings, placed)
		}
	}
	return result, g.Lists.Err()
}
