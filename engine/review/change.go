package review

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A Change is a request to create, update or delete one object.
type Change struct {
	// Old is nil for a creation, and New for a deletion.
	Old, New toolhive.Object
	// Recreation is set for a creation whose Old is the object of that name that
	// was deleted moments ago, as by kubectl replace --force.
	Recreation bool
	// GitOpsDryRun is set for a GitOps tool's dry run, which tries each object of
	// a commit against the cluster as it was before that commit.
	GitOpsDryRun bool
	// Ordered is set if the tool writes a commit's objects in a fixed order, vMCPs
	// last, and stops at the first error. Flux and Helm do.
	Ordered bool
	// ByArgoCD is set if the tool is Argo CD. It goes on after an error, but starts no later wave.
	ByArgoCD bool
	// CallerGone is closed once nobody waits for the answer. It may be nil.
	CallerGone <-chan struct{}
	// AnswerBy is when a change to what several vMCPs use is given up, if some are still to be judged. It may be zero.
	AnswerBy time.Time
}

func (c Change) abandoned() bool {
	select {
	case <-c.CallerGone:
		return true
	default:
		return false
	}
}

// Subject returns the object that changes.
func (c Change) Subject() toolhive.Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

func (c Change) subjectRef() toolhive.Ref { return toolhive.RefTo(c.Subject()) }

// deniable reports whether the change is of a kind that is ever denied.
func (c Change) deniable() bool { return c.New != nil && c.New.Manifest().Kind.ShapesTools() }

// isInEarlierWave reports whether Argo CD must write the subject before it gets to a vMCP, which may be nil.
func (c Change) isInEarlierWave(v *toolhive.VirtualMCPServer) bool {
	return c.ByArgoCD && v != nil && c.Subject().Manifest().Wave < v.Manifest().Wave
}

// keepsSpec reports whether the change is an update that leaves alone every field of the
// spec that can be judged. A backend's image is not one: what it lists is known only once
// it runs, and the audit checks that.
func (c Change) keepsSpec() bool {
	if c.Old == nil || c.New == nil || c.Recreation {
		return false
	}
	was, _ := c.Old.(toolhive.Workload)
	if now, ok := c.New.(toolhive.Workload); ok {
		a, b := &was.Body().Spec, &now.Body().Spec
		return a.GroupRef == b.GroupRef && a.ToolConfigRef == b.ToolConfigRef && a.ExternalAuthConfigRef == b.ExternalAuthConfigRef
	}
	return c.Old.Manifest().SpecSum == c.New.Manifest().SpecSum
}

// keepsLabels reports whether an update leaves alone the labels that we read, which are those of a vMCP.
func (c Change) keepsLabels() bool { return maps.Equal(c.Old.GetLabels(), c.New.GetLabels()) }

// keepsAnnotations reports whether an update leaves alone the annotations that we read.
func (c Change) keepsAnnotations() bool {
	return maps.Equal(c.Old.GetAnnotations(), c.New.GetAnnotations()) && bytes.Equal(c.Old.Manifest().Applied, c.New.Manifest().Applied)
}

// A transition is one configuration that a change touches.
type transition struct {
	after *resolve.Config
	// before is nil for a new vMCP, and for a new object that none uses.
	before *resolve.Config
}

// transitions returns every configuration that the change touches: each vMCP
// that rests on its object, or else the object alone.
func (c Change) transitions(ns *store.Namespace) []transition {
	subject := c.subjectRef()
	view := func(obj toolhive.Object) *store.Namespace {
		if obj == nil {
			return ns.Without(subject)
		}
		return ns.With(obj)
	}
	after, before := view(c.New), view(c.Old)

	users := after.Users(subject)
	if subject.Kind.IsWorkload() { // It may be leaving a group.
		for _, v := range before.Users(subject) {
			if !slices.Contains(users, v) {
				users = append(users, v)
			}
		}
	}
	roots := make([]toolhive.Ref, 0, len(users))
	for _, v := range users {
		roots = append(roots, toolhive.RefTo(v))
	}
	if len(users) == 0 && c.New != nil {
		roots = append(roots, subject)
	}
	afterBatch, beforeBatch := resolve.NewBatch(after), resolve.NewBatch(before)
	transitions := make([]transition, len(roots))
	for i, root := range roots {
		transitions[i] = transition{after: afterBatch.Of(root), before: beforeBatch.Of(root)}
	}
	return transitions
}
