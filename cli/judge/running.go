package judge

import (
	"context"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// compareWithRunning lists the cluster's vMCPs themselves, and judges again
// each one whose list is not as predicted.
func (g *Judge) compareWithRunning(ctx context.Context, judgements []Judgement) {
	if g.Lists.HasAddresses() {
		return // The prediction may rest on other lists than the vMCP gets.
	}
	var asked []*Judgement
	var predictions []*engine.Prediction
	var running []*resolve.Backend
	for i := range judgements {
		if prediction := judgements[i].Prediction(); prediction != nil {
			asked = append(asked, &judgements[i])
			predictions = append(predictions, prediction)
			running = append(running, prediction.VMCP)
		}
	}
	for i, listed := range g.Lists.Live(ctx, running) {
		if listed.Evidence != catalog.Live {
			continue
		}
		if mismatches := predictions[i].Mismatches(&listed); len(mismatches) > 0 {
			e := g.engine(g.Lists)
			e.Mismatches = func(*resolve.Config) []tooldiff.Mismatch { return mismatches }
			asked[i].Report = e.Check(ctx, asked[i].resolved)[0]
		}
	}
}
