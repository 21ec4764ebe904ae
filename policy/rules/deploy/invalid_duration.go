// The part of invalid-config that reads durations. The operator decodes all
// objects of a kind together, so one duration that it cannot read stops it everywhere.

package deploy

import (
	"fmt"
	"regexp"
	"time"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/workflow"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// durationPattern matches what the CRDs accept as a duration, where they have a pattern for one.
var durationPattern = regexp.MustCompile(`^(\d+(\.\d+)?([nuµm]?s|m|h))+$`)

// A durationGuard says what the API server demands of a field that holds a duration.
type durationGuard int

const (
	guardsPattern durationGuard = iota
	guardsType
	guardsNothing
)

// readDuration returns the length of time at a place. It is false if none is
// written, or if ToolHive cannot read it, which is then reported.
func readDuration(facts *facts.Facts, r *finding.Report, place toolhive.Place, written toolhive.Duration, guard durationGuard) (time.Duration, bool) {
	if !written.Written {
		return 0, false
	}
	length, parses := written.Value()
	matches := durationPattern.MatchString(written.Text)
	var o finding.Failure
	switch v := facts.Config.VMCP; {
	case v != nil && v.Standalone:
		if parses {
			return length, true
		}
		o = finding.PodExits
	case written.Unquoted && guard != guardsNothing:
		o = finding.APIRefuses
	case guard == guardsPattern && !matches && (!parses || isUnvalidated(facts, place.Object)):
		o = finding.APIRefuses
	case written.Unquoted || !parses:
		o = finding.OperatorStops
	default:
		return length, true
	}

	problem := text.Quote(written.Text) + " is not a duration."
	if written.Unquoted {
		problem = text.Cut(written.Text, 40) + " is a number, not a duration."
	}
	f := o.At(place, problem, `Write a number and a unit, such as "30s", "5m" or "24h".`)
	if matches {
		f = o.At(place, text.Quote(written.Text)+" is longer than a duration can be.", "Shorten it.")
	}
	if corrected := written.Correction(); corrected != "" {
		f.Remedy = fmt.Sprintf("Write %q.", corrected)
		f.Fixes = finding.CertainFix(finding.Set(place, corrected))
	}
	f.Masks = true
	r.Add(f)
	return 0, false
}

// isUnvalidated reports whether an object has yet to be checked against its CRD.
func isUnvalidated(facts *facts.Facts, ref toolhive.Ref) bool {
	obj := facts.Config.Namespace.Get(ref)
	return obj != nil && obj.Manifest().Unvalidated
}

// duration is readDuration for a field of the vMCP that the CRD has a pattern for.
func (c serverCheck) duration(path *toolhive.Path, written toolhive.Duration) (time.Duration, bool) {
	return readDuration(c.Facts, c.found, c.Config.In(path), written, guardsPattern)
}

func checkCompositeDurations(facts *facts.Facts, r *finding.Report, w *workflow.Workflow) {
	var found finding.Report
	timeout := w.Place.Child("timeout")
	if length, ok := readDuration(facts, &found, timeout, w.Timeout, guardsPattern); ok && length < 0 {
		found.Add(finding.PodExits.At(timeout, "the timeout is negative.", "Remove the sign."))
	}
	for i := range w.Steps {
		if step := &w.Steps[i]; !step.Timeout.Written && !step.OnError.RetryDelay.Written && step.Step == nil {
			continue
		}
		place := w.Place.Child("steps").At(i)
		guard := guardsPattern
		for step := &w.Steps[i]; step != nil; step = step.Step {
			readDuration(facts, &found, place.Child("timeout"), step.Timeout, guard)
			readDuration(facts, &found, place.Child("onError").Child("retryDelay"), step.OnError.RetryDelay, guard)
			// The CRDs have no schema for an inner step.
			place = place.Child("step")
			guard = guardsNothing
		}
	}
	for _, f := range found.Findings() {
		f.Key = w.Address(f.Place)
		r.Add(f)
	}
}
