package main

import (
	"context"
	"errors"

	"vmcp-guard.dev/vmcp-guard/test/record/lab"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// installScenario stores the manifests of a scenario about the audit. It returns them as
// stored, and a function that stops their backends.
func installScenario(ctx context.Context, l *lab.Lab, o options, manifests string) (*recording.Case, func(), error) {
	if o.Webhook == "" {
		return nil, nil, errors.New("a scenario about the audit needs --webhook")
	}
	objects, err := recording.ParseManifests(manifests)
	if err != nil {
		return nil, nil, err
	}
	return l.Install(ctx, &recording.Case{Objects: objects})
}
