package review_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A spot is one string of a spec: a value, or the key of a mapping.
type spot struct {
	path  *toolhive.Path
	isKey bool
}

func spotsOf(value any, path *toolhive.Path) (spots []spot) {
	switch value := value.(type) {
	case string:
		spots = append(spots, spot{path: path})
	case []any:
		for i, item := range value {
			spots = append(spots, spotsOf(item, path.At(i))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if isNamedByUsers(path) {
				spots = append(spots, spot{path.Child(key), true})
			}
			spots = append(spots, spotsOf(value[key], path.Child(key))...)
		}
	}
	return spots
}

// isNamedByUsers reports whether users choose the keys of the mapping at a path.
func isNamedByUsers(path *toolhive.Path) bool {
	named := []string{"arguments", "properties", "overrides", "defaultResults", "backends", "labels", "perWorkload", "misplaced"}
	return path != nil && slices.Contains(named, path.Key)
}

// A growth makes one string longer by some bytes, and each list and mapping beside it larger by some copies of its last item.
type growth struct {
	spot
	bytes, copies int
}

func (g growth) apply(value any, path *toolhive.Path) any {
	padding := strings.Repeat("x", g.bytes)
	copies := 0
	if path != nil && (g.path.IsWithin(path.Parent()) || path.IsWithin(g.path.Parent())) {
		copies = g.copies
	}
	switch value := value.(type) {
	case string:
		if !g.isKey && path.Equal(g.path) {
			return value + padding
		}
	case []any:
		var items []any
		for i, item := range value {
			items = append(items, g.apply(item, path.At(i)))
		}
		for i := range copies {
			items = append(items, numberedCopy(value[len(value)-1], i))
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for key, member := range value {
			grown := g.apply(member, path.Child(key))
			if g.isKey && path.Child(key).Equal(g.path) {
				key += padding
			}
			members[key] = grown
		}
		if last := slices.Max(slices.Collect(maps.Keys(value))); isNamedByUsers(path) {
			for i := range copies {
				members[fmt.Sprint(last, i)] = value[last]
			}
		}
		return members
	}
	return value
}

// numberedCopy returns an item under a name of its own. A step loses all but its call, to keep the test quick.
func numberedCopy(item any, n int) any {
	switch item := item.(type) {
	case string:
		if !strings.ContainsAny(item, ";{") {
			return fmt.Sprint(item, n)
		}
	case map[string]any:
		numbered := maps.Clone(item)
		for _, key := range []string{"name", "id", "workload"} {
			if name, named := item[key]; named {
				numbered[key] = fmt.Sprint(name, n)
			}
		}
		maps.DeleteFunc(numbered, func(key string, _ any) bool { return item["id"] != nil && key != "id" && key != "tool" })
		return numbered
	}
	return item
}

// allocatedBy returns the bytes that it takes to store a manifest's vMCP, audit it, and review an edit of it.
func allocatedBy(t *testing.T, manifest any) int {
	data, err := json.Marshal(manifest)
	expect.NoError(t, err)
	w, _ := fixture.Scenario("# many lists 300 tools\n# guardrail {name: short, tool: size(tool.name) < 12}\n{kind: MCPServer, metadata: {name: many}}\n---\nspec: {}").Stage(t)
	stored := w.Put(string(data))
	edited := w.Decode(strings.Replace(string(data), "files_nope", "files_nop", 1))
	return allocation(func() {
		v, _ := stored.(*toolhive.VirtualMCPServer)
		policy.Lines(w.Report(v).Findings, toolhive.RefTo(v), 32<<10)
		policy.Lines(w.Review(review.Change{Old: stored, New: edited}), toolhive.RefTo(v), 32<<10)
	})
}

func allocation(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestNoCostIsALengthTimesACount(t *testing.T) {
	// A string that is copied once for each item costs three times 300 bytes for each of its own: the
	// audit and both sides of the review do it. One that is only read costs far less.
	const length, copies, perByte = 30_000, 300, 200
	source, err := os.ReadFile("testdata/every_string.yaml")
	expect.NoError(t, err)
	var manifest any
	expect.NoError(t, yaml.Unmarshal(source, &manifest))

	random := rand.New(rand.NewPCG(1, 0))
	baselines := map[string]int{}
	for _, s := range spotsOf(manifest, nil) {
		if testing.Short() && random.IntN(8) > 0 {
			continue
		}
		section := s.path.Parent().String()
		if baselines[section] == 0 {
			baselines[section] = allocatedBy(t, growth{s, 0, copies}.apply(manifest, nil))
		}
		long := allocatedBy(t, growth{s, length, copies}.apply(manifest, nil))
		extra := long - baselines[section]
		if extra > perByte*length {
			// Any other prefix unresolves every step, and those findings cost the same at any length.
			// So a string that seems costly is compared with itself at twice the length.
			extra = allocatedBy(t, growth{s, 2 * length, copies}.apply(manifest, nil)) - long
		}
		if extra > perByte*length {
			t.Errorf("%s (key: %t): each further byte allocates %d", s.path, s.isKey, extra/length)
		}
	}
}
