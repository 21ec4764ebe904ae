package toolsource

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Survey is what every backend of a workspace lists now. Snapshots are made of it, and checked against it.
type Survey []listedBackend

// A listedBackend is one backend, with what it listed.
type listedBackend struct {
	*resolve.Backend
	identity snapshot.Identity
	// entry is nil if it could not be listed, for the reason in whyNot.
	entry       *snapshot.Backend
	whyNot      string
	unreachable bool
}

func (b listedBackend) String() string { return "Backend " + text.Quote(b.Namespace+"/"+b.Name) }

// allBackends returns those of each vMCP, and the members of groups that have none yet.
func (l *Lister) allBackends(v *workspace.View) []*resolve.Backend {
	configs := v.Servers()
	served := map[string]bool{}
	for _, config := range configs {
		served[config.VMCP.Group()] = true
	}
	for _, group := range v.Groups() {
		if !served[group] {
			standIn := &toolhive.VirtualMCPServer{Spec: toolhive.VMCPSpec{GroupRef: toolhive.GroupRef{Name: group}}}
			configs = append(configs, resolve.VMCP(v.Namespace, standIn))
		}
	}
	var backends []*resolve.Backend
	for _, config := range configs {
		l.Route(config, v)
		for i := range config.Backends {
			backends = append(backends, &config.Backends[i])
		}
	}
	return backends
}

// Survey lists every backend, or only those of one name, and returns each once.
func (l *Lister) Survey(ctx context.Context, w *workspace.Workspace, only string) (Survey, error) {
	l.Accept(w)
	var backends []*resolve.Backend
	for _, v := range w.Views {
		backends = append(backends, l.allBackends(v)...)
	}
	backends = slices.DeleteFunc(backends, func(b *resolve.Backend) bool { return only != "" && !backendName(only).matches(b.Namespace, b.Name) })
	if len(backends) == 0 {
		return nil, errors.New("found no such backend in any group or vMCP; try -n, -A or a PATH")
	}
	if err := l.Err(); err != nil {
		return nil, err
	}

	type version struct {
		snapshot.Key
		snapshot.Identity
	}
	var listed Survey
	positions := map[version]int{}
	for i, c := range l.Live(ctx, backends) {
		b := backends[i]
		identity := l.identities[b]
		key := version{snapshot.KeyOf(b), identity}
		if _, seen := positions[key]; !seen {
			positions[key] = len(listed)
			listed = append(listed, listedBackend{Backend: b, identity: identity})
		}
		surveyed := &listed[positions[key]]
		switch {
		case surveyed.entry != nil:
			// Two vMCPs can show one backend different credentials. The first that is let in counts.
		case c.Evidence != catalog.Live:
			surveyed.whyNot = c.Reason
			surveyed.unreachable = c.Evidence == catalog.Unreachable
		case b.Changing:
			surveyed.whyNot = "the files change it, so the cluster's list may not be its own"
		default:
			entry, err := snapshot.NewBackend(b, identity, c)
			if err != nil {
				return nil, err
			}
			*surveyed = listedBackend{Backend: b, identity: identity, entry: entry}
		}
	}
	return listed, l.Err()
}

// Snapshot returns the lists that were found. A backend that could not be listed keeps
// its entry in previous, which may be nil.
func (listed Survey) Snapshot(previous *snapshot.Snapshot) *snapshot.Snapshot {
	saved := &snapshot.Snapshot{}
	for _, b := range listed {
		if b.entry != nil {
			saved.Add(b.entry)
		}
	}
	if previous == nil {
		return saved
	}
	listed.Supersede(previous)
	for _, b := range listed.missingFrom(saved) {
		if old := previous.EntryToKeep(b.Backend, b.identity); old != nil {
			saved.Add(old)
		}
	}
	return saved
}

// missingFrom returns the backends for which a snapshot has no entry that is up to date.
func (listed Survey) missingFrom(saved *snapshot.Snapshot) Survey {
	return slices.DeleteFunc(slices.Clone(listed), func(b listedBackend) bool {
		entry, _ := saved.Find(b.Backend, b.identity)
		return entry != nil
	})
}

// Supersede takes out of a snapshot the entries for which the survey has a new list.
func (listed Survey) Supersede(old *snapshot.Snapshot) {
	for _, b := range listed {
		if b.entry != nil {
			old.Forget(b.Backend, b.identity)
		}
	}
}

// Unlisted returns a sentence for each backend that could not be listed, with its fate in a new snapshot.
func (listed Survey) Unlisted(saved *snapshot.Snapshot) []string {
	var notes []string
	for _, b := range listed.missingFrom(listed.Snapshot(nil)) {
		fate := "is left out"
		if saved.EntryToKeep(b.Backend, b.identity) != nil {
			fate = "keeps its old entry"
		}
		notes = append(notes, fmt.Sprintf("%s %s: %s.", b, fate, b.whyNot))
	}
	return text.Distinct(notes)
}

// Unused returns the backends of those entries of a snapshot that serve none of the survey, as NAMESPACE/NAME.
func (listed Survey) Unused(saved *snapshot.Snapshot) []string {
	used := map[*snapshot.Backend]bool{}
	for _, b := range listed {
		entry, _ := saved.Find(b.Backend, b.identity)
		used[entry] = true
	}
	return snapshot.Names(slices.DeleteFunc(slices.Clone(saved.Backends), func(e *snapshot.Backend) bool { return used[e] }))
}

// Compare says in what ways a snapshot is out of date.
func (listed Survey) Compare(saved *snapshot.Snapshot) (problems, notes []string) {
	for _, b := range listed {
		old, whyNot := saved.Find(b.Backend, b.identity)
		declared, _ := b.Declared()
		switch {
		case old != nil && b.entry != nil && !old.SameTools(b.entry):
			problems = append(problems, fmt.Sprintf("%s lists other tools than the snapshot has.", b))
		case b.unreachable:
			problems = append(problems, fmt.Sprintf("%s could not be compared: %s.", b, b.whyNot))
		case old != nil && b.entry == nil && old.Guessed(b.identity):
			notes = append(notes, fmt.Sprintf("%s: %s.", b, onlyByName))
		case old != nil:
		case b.entry != nil || !errors.Is(whyNot, snapshot.ErrAbsent) || b.whyNot == NotAsked && !declared.Known():
			problems = append(problems, fmt.Sprintf("%s: %v.", b, whyNot))
		default:
			notes = append(notes, fmt.Sprintf("%s is not in the snapshot, and %s.", b, b.whyNot))
		}
	}
	return text.Distinct(problems), text.Distinct(notes)
}

// Unsaved returns the backends that this run did not try to list as the files have them, and that a snapshot lacks.
func (listed Survey) Unsaved(saved *snapshot.Snapshot) []*resolve.Backend {
	var backends []*resolve.Backend
	for _, b := range listed.missingFrom(saved) {
		if problems, _ := (Survey{b}).Compare(saved); b.entry == nil && !b.unreachable && len(problems) > 0 {
			backends = append(backends, b.Backend)
		}
	}
	return backends
}

// HasUnreachable reports whether a backend that is ready did not answer.
func (listed Survey) HasUnreachable() bool {
	return slices.ContainsFunc(listed, func(b listedBackend) bool { return b.unreachable })
}
