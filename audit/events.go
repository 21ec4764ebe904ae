package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

type event struct{ eventType, reason, note string }

// emit creates Events, unless the namespace is being deleted and would refuse them.
// One that fails is logged, and not tried again.
func (t *term) emit(ctx context.Context, v *toolhive.VirtualMCPServer, events []event) {
	if len(events) == 0 || t.api.Terminating(ctx, v.Namespace) {
		return
	}
	for _, e := range events {
		err := t.api.Emit(ctx, v, e.eventType, e.reason, e.note)
		if ctx.Err() != nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return
		}
		if err != nil {
			t.Log.Error(err, "Cannot create an Event", "namespace", v.Namespace, "name", v.Name, "reason", e.reason, "note", e.note)
		}
	}
}

// toolEvents gives one Event for each reason that the changes have.
func toolEvents(changes []tooldiff.Change) []event {
	// An Event is short, so the gravest changes go first.
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b tooldiff.Change) int {
		return cmp.Compare(slices.Index(tooldiff.Grades, a.Grade), slices.Index(tooldiff.Grades, b.Grade))
	})
	var added, removed, moved, hints, reworded, schemas []string
	schemaEventType := corev1.EventTypeNormal
	for _, c := range changes {
		switch {
		case c.Type == tooldiff.Gained:
			added = append(added, c.Name())
		case c.Type == tooldiff.Lost:
			removed = append(removed, c.Name())
		case c.Type == tooldiff.Moved:
			moved = append(moved, fmt.Sprintf("%s is now %s, and was %s", text.Quote(c.Name()), text.Quote(c.After.Origin()), text.Quote(c.Before.Origin())))
		case c.Type == tooldiff.HintSafer || c.Type == tooldiff.HintLessSafe:
			hints = append(hints, fmt.Sprintf("%s %s (%s)", text.Quote(c.Name()), c.Detail, remarks(c)))
		case c.Grade == tooldiff.Reworded:
			reworded = append(reworded, clause(c))
		default:
			schemas = append(schemas, clause(c))
			if c.Grade == tooldiff.Breaking {
				schemaEventType = corev1.EventTypeWarning
			}
		}
	}

	var events []event
	add := func(eventType, reason, opening, list string) {
		if list != "" {
			events = append(events, event{eventType, reason, opening + list + "."})
		}
	}
	add(corev1.EventTypeNormal, "ToolsAdded", "Now serves ", text.QuoteAll(added))
	add(corev1.EventTypeWarning, "ToolsRemoved", "No longer serves ", text.QuoteAll(removed))
	add(corev1.EventTypeWarning, "ToolsReplaced", "Another tool answers: ", text.Clauses(moved))
	add(corev1.EventTypeWarning, "ToolHintsChanged", "Changed ", text.Clauses(hints))
	add(corev1.EventTypeWarning, "ToolsReworded", "Changed ", text.Clauses(reworded))
	add(schemaEventType, "ToolSchemasChanged", "Changed ", text.Clauses(schemas))
	return events
}

func clause(c tooldiff.Change) string {
	return fmt.Sprintf("%s (%s): %s", text.Quote(c.Name()), remarks(c), c.Detail)
}

// remarks gives a change's grade, and says if an override made it.
func remarks(c tooldiff.Change) string {
	grade := strings.ReplaceAll(string(c.Grade), "-", " ")
	if c.Type == tooldiff.HintSafer {
		grade = "safer"
	}
	if c.ByOverride {
		return grade + ", override"
	}
	return grade
}
