package finding

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Failure is a sentence that says how a vMCP comes to serve nothing.
type Failure string

// The usual failures.
const (
	PodExits      Failure = " The vMCP would not start."
	NotDeployed   Failure = " The operator would not deploy the vMCP."
	APIRefuses    Failure = " The API server refuses this."
	OperatorStops Failure = " The operator cannot decode it, and would stop deploying vMCPs in every namespace."
)

// At returns the finding for a problem that leads to the failure. Its key is the field and the problem.
func (f Failure) At(place toolhive.Place, problem, remedy string, fixes ...Fix) Finding {
	return Finding{
		Place: place, Key: Key(FieldOf(place), problem), Fatal: true,
		Message: problem + string(f), Remedy: remedy, Fixes: fixes,
	}
}

// Fatal returns the finding, under a key of the caller's, for a problem that stops the pod.
func Fatal(place toolhive.Place, identity, problem, remedy string, fixes ...Fix) Finding {
	f := PodExits.At(place, problem, remedy, fixes...)
	f.Key = identity
	return f
}

// NotOneOf returns the finding for a word that ToolHive does not know, where it must be one of a few.
func NotOneOf(r *Report, place toolhive.Place, written, what string, words ...string) Finding {
	near := r.Suggest(written, slices.Values(words))
	last := len(words) - 1
	remedy := fmt.Sprintf("Use %s or %s.", strings.Join(words[:last], ", "), words[last])
	f := Fatal(place, Key("word", place.Path.Key), text.Quote(written)+" is not "+what+".", remedy, near.AsValue(place)...)
	f.Masks = true
	return f
}
