package facts

import (
	"bytes"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/internal/memo"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Specs are the specs of the vMCP and of the objects that it uses, as they were written.
type Specs struct {
	// Account returns the fields that the rules do not cover.
	Account func() *crd.Account
	// Pod returns the vMCP's podTemplateSpec.
	Pod func() *toolhive.Pod
	// HasLineBreak reports whether some text in the spec of an object may have several lines.
	HasLineBreak func(toolhive.Ref) bool
	// Of returns the spec of one object.
	Of func(toolhive.Ref) *tree.Value
}

func newSpecs(config *resolve.Config) *Specs {
	return &Specs{
		Account:      sync.OnceValue(config.Account),
		Pod:          sync.OnceValue(config.VMCP.Pod),
		HasLineBreak: memo.Func(func(ref toolhive.Ref) bool { return bytes.Contains(specOf(config, ref), []byte(`\n`)) }),
		Of: memo.Func(func(ref toolhive.Ref) *tree.Value {
			return tree.Read(toolhive.JSON{Raw: specOf(config, ref)}, toolhive.Place{Object: ref, Path: toolhive.SpecPath})
		}),
	}
}

func specOf(config *resolve.Config, ref toolhive.Ref) []byte {
	for _, obj := range config.Objects {
		if toolhive.RefTo(obj) == ref {
			return obj.Manifest().Spec()
		}
	}
	return nil
}

// UnknownKeys returns the keys that ToolHive will ignore.
func (s *Specs) UnknownKeys() []crd.UnknownKey { return s.Account().Unknown }

// IsUnknownKey reports whether the key at a place is among UnknownKeys.
func (s *Specs) IsUnknownKey(place toolhive.Place) bool {
	return slices.ContainsFunc(s.UnknownKeys(), func(key crd.UnknownKey) bool {
		return key.Place.Object == place.Object && key.Place.Path.Equal(place.Path)
	})
}

// At returns the value that is written at a place, or nil.
func (s *Specs) At(place toolhive.Place) *tree.Value {
	return s.Of(place.Object).Find(place.Path.Segments()[1:])
}

// MoveFix returns the fix that moves a key, or none if that would overwrite a value.
func (s *Specs) MoveFix(from toolhive.Place, to *toolhive.Path, certain bool) []finding.Fix {
	if s.At(toolhive.Place{Object: from.Object, Path: to}) != nil {
		return nil
	}
	move := finding.Edit{Op: finding.OpMove, Place: from, To: to}
	if s.At(from) == nil {
		for _, unknown := range s.UnknownKeys() {
			if unknown.Place.Object == from.Object && unknown.Place.Path.Equal(from.Path) {
				move.Value = unknown.Value
			}
		}
	}
	return []finding.Fix{{Edits: []finding.Edit{move}, Certain: certain}}
}

// RenameKey returns the fix that gives a suggested name to the key at a place.
func (s *Specs) RenameKey(place toolhive.Place, meant finding.Suggestion) []finding.Fix {
	if meant.Name == "" {
		return nil
	}
	return s.MoveFix(place, place.Path.Parent().Child(meant.Name), meant.Certain)
}
