package review

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// followRenames gives each composite and step of before the identity that it has
// after an edit, so that the faults of a renamed one are not taken for new.
func followRenames(before, after *resolve.Config) {
	for i, j := range pairUpComposites(before.Composites, after.Composites) {
		was, now := &before.Composites[i], &after.Composites[j]
		was.Identity = now.Identity
		if was.CompositeTool != now.CompositeTool {
			was.StepIdentities = sync.OnceValue(func() []string { return followSteps(was.Steps, now.Steps) })
		}
	}
}

// pairUpComposites may leave out the pairs of composites that have not changed.
func pairUpComposites(before, after []resolve.Composite) map[int]int {
	if edited, inPlace := editedInPlace(before, after); inPlace {
		return edited
	}
	return pairUp(before, after,
		func(_ int, c *resolve.Composite) string { return fmt.Sprintf("%p", c.CompositeTool) }, // This spares the JSON for an object that has not changed.
		func(_ int, c *resolve.Composite) string { return c.Name + contentOf(c) },
		func(_ int, c *resolve.Composite) string { return contentOf(c) },
		func(_ int, c *resolve.Composite) string { return c.Name },
		func(position int, c *resolve.Composite) string {
			return fmt.Sprint(position, len(c.Steps), c.Description)
		},
	)
}

// editedInPlace settles the usual change to a shared object, which keeps every
// composite's name and position, and edits at most one.
func editedInPlace(before, after []resolve.Composite) (edited map[int]int, inPlace bool) {
	if !slices.EqualFunc(before, after, sameName) {
		return nil, false
	}
	edited = map[int]int{}
	for i := range before {
		if before[i].CompositeTool != after[i].CompositeTool {
			edited[i] = i
		}
	}
	return edited, len(edited) <= 1
}

func sameName(a, b resolve.Composite) bool { return a.Name == b.Name }

// followSteps returns, for each step of before, its id after an edit.
func followSteps(before, after []toolhive.Step) []string {
	successors := pairUp(before, after,
		func(_ int, s *toolhive.Step) string { return s.ID + actionOf(s) },
		func(_ int, s *toolhive.Step) string { return actionOf(s) },
		func(_ int, s *toolhive.Step) string { return s.ID },
		func(position int, s *toolhive.Step) string { return fmt.Sprint(position, s.Type, s.Tool) },
	)
	ids := make([]string, len(before))
	for i := range before {
		ids[i] = before[i].ID
	}
	for i, j := range successors {
		ids[i] = after[j].ID
	}
	return ids
}

// contentOf returns all of a composite but its name, as JSON.
func contentOf(c *resolve.Composite) string {
	content := *c.CompositeTool
	content.Name = ""
	return toJSON(&content)
}

// actionOf returns all of a step but its id and its dependencies, as JSON.
func actionOf(s *toolhive.Step) string {
	action := *s
	action.ID = ""
	action.DependsOn = nil
	return toJSON(&action)
}

func toJSON[T any](value T) string {
	// What was decoded from JSON can be encoded again.
	data, _ := json.Marshal(value, jsonutil.Lenient, json.Deterministic(true), json.OmitZeroStructFields(true))
	return string(data)
}

// pairUp maps positions in before to positions in after. It pairs the items that
// look alike by the first likeness, then those that are left by the second, and so on.
func pairUp[T any](before, after []T, likenesses ...func(position int, item *T) string) map[int]int {
	pairs := map[int]int{}
	taken := make([]bool, len(after))
	for _, likeness := range likenesses {
		candidates := map[string][]int{}
		for j := range after {
			if !taken[j] {
				look := likeness(j, &after[j])
				candidates[look] = append(candidates[look], j)
			}
		}
		for i := range before {
			if _, paired := pairs[i]; paired {
				continue
			}
			look := likeness(i, &before[i])
			if alike := candidates[look]; len(alike) > 0 {
				pairs[i] = alike[0]
				taken[alike[0]] = true
				candidates[look] = alike[1:]
			}
		}
	}
	return pairs
}

// mayRename reports whether a change may give some tool another name.
func mayRename(before, after *resolve.Config) bool {
	sameBackend := func(a, b resolve.Backend) bool { return a.Name == b.Name && a.ToolConfig == b.ToolConfig }
	return !sameNaming(before, after) || !slices.Equal(before.PriorityOrder, after.PriorityOrder) ||
		!slices.EqualFunc(before.Composites, after.Composites, sameName) ||
		!slices.EqualFunc(before.Backends, after.Backends, sameBackend) ||
		!slices.EqualFunc(before.Entries, after.Entries, sameOverriddenNames)
}

func sameOverriddenNames(a, b resolve.ToolsEntry) bool {
	sameNewName := func(x, y resolve.PlacedOverride) bool { return x.Name == y.Name }
	return a.Workload == b.Workload && maps.EqualFunc(a.Overrides, b.Overrides, sameNewName)
}
