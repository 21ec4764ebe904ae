package lab

import (
	"context"
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// activity is what the metrics of a controller-runtime program say of its work.
type activity struct {
	// reconciles counts finished reconciles, by the lower-case kind.
	reconciles map[string]int
	// busy is the number of reconciles that are queued or running.
	busy int
}

func readActivity(ctx context.Context, address string) (activity, error) {
	text, err := cluster.Get(ctx, "http://"+address+"/metrics")
	if err != nil {
		return activity{}, err
	}
	a := activity{reconciles: map[string]int{}}
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(line, `{controller="`)
		controller, _, _ := strings.Cut(rest, `"`)
		_, number, _ := strings.Cut(rest, "} ")
		value, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil {
			continue
		}
		switch name {
		case "controller_runtime_reconcile_total":
			a.reconciles[controller] += value
		case "controller_runtime_active_workers", "workqueue_depth":
			a.busy += value
		}
	}
	return a, nil
}

func (a activity) total() int {
	sum := 0
	for _, count := range a.reconciles {
		sum += count
	}
	return sum
}
