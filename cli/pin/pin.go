// Package pin records in a vMCP's file the tool definitions that it serves.
package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/validation"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxPinBytes leaves room among an object's annotations for the copy that kubectl apply keeps.
const maxPinBytes = validation.TotalAnnotationSizeLimitB * 2 / 5

// Servers judges the vMCPs that the files define.
func Servers(ctx context.Context, g *judge.Judge, source workspace.Source) ([]judge.Judgement, error) {
	w, err := source.Load(ctx)
	if err != nil {
		return nil, err
	}
	if len(w.Unread) > 0 && source.Cluster == nil {
		return nil, fmt.Errorf("nothing was written, as a backend may be defined in %s, which was not read in full; pass --cluster, or accept it with --exclude", w.Unread[0].File)
	}
	servers := slices.DeleteFunc(g.All(ctx, w), func(j judge.Judgement) bool { return !j.IsServer() || j.Document() == nil })
	return servers, g.Lists.Err()
}

// Edits returns the changes that pin some vMCPs of a source, or an error if any of them cannot be pinned.
func Edits(ctx context.Context, g *judge.Judge, source workspace.Source, servers []judge.Judgement) (*manifest.Changes, error) {
	changes := &manifest.Changes{}
	otherUser := manifest.OtherUsers(source.Paths, source.Files)
	names := map[string]bool{}
	for i := range servers {
		j := &servers[i]
		names[j.View.Name+"/"+j.Config.Root.Name] = true
		if err := addPins(changes, j, otherUser); err != nil {
			return nil, cannotPin(j, err)
		}
	}
	// Overlays that share a file may need different pins, and only the edited files show that.
	edited, err := Servers(ctx, g, source.Edited(changes))
	for _, j := range edited {
		if names[j.View.Name+"/"+j.Config.Root.Name] && j.Config.VMCP.Annotations[toolhive.PinsAnnotation] != pinsOf(&j) {
			return nil, cannotPin(&j, fmt.Errorf("it shares its file with an overlay that serves other tools; give each overlay a patch that sets the annotation %s to any text, and run pin again", toolhive.PinsAnnotation))
		}
	}
	return changes, err
}

func addPins(changes *manifest.Changes, j *judge.Judgement, otherUser func(file string) string) error {
	if err := requireCertainTools(j); err != nil {
		return err
	}
	pins := pinsOf(j)
	if len(pins) > maxPinBytes {
		return fmt.Errorf("its pins would take %d KiB, and the limit is %d KiB", len(pins)>>10, maxPinBytes>>10)
	}
	if j.Config.VMCP.Annotations[toolhive.PinsAnnotation] == pins {
		return nil
	}
	edit, err := manifest.Annotation(j.Document(), toolhive.PinsAnnotation, pins)
	if err != nil {
		return err
	}
	if other := otherUser(edit.File()); other != "" {
		return fmt.Errorf("%s is also part of %s; run pin on a directory that holds both", edit.File(), other)
	}
	return changes.Apply(edit)
}

func pinsOf(j *judge.Judgement) string { return tooldiff.FormatPins(tooldiff.Tools(j.Surface)) }

// requireCertainTools keeps a guess from being pinned, which the cluster would then deny.
func requireCertainTools(j *judge.Judgement) error {
	switch {
	case !j.Starts || j.ListFails() || len(j.Collisions) > 0:
		return errors.New("it has no settled list of tools, for a reason that the check command gives")
	case j.Unfilled != nil:
		return fmt.Errorf("its tools rest on %s, which is not filled in", text.QuoteAll(j.Unfilled))
	case len(j.Disputed) > 0:
		return fmt.Errorf("releases of ToolHive differ in what they serve as %s, and which applies is not known", text.QuoteAll(j.Disputed))
	case len(j.Config.Missing) > 0:
		return fmt.Errorf("%s was not found", j.Config.Missing[0].Ref)
	}
	for _, b := range j.Backends {
		if j.Matters(b) && (!b.Catalog.Whole() || b.Catalog.Evidence == catalog.Declared) {
			return fmt.Errorf("backend %s has not been listed as it will run; use --cluster, --snapshot or --backend", text.Quote(b.Name))
		}
	}
	return nil
}

func cannotPin(j *judge.Judgement, cause error) error {
	name := j.Config.Root.String()
	if j.View.Variant.Name != "" {
		name += " in " + text.Quote(j.View.Variant.Name)
	}
	return fmt.Errorf("nothing was written, as %s cannot be pinned: %w", name, cause)
}
