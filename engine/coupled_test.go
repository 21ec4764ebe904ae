package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestCoupledWrites(t *testing.T) {
	definition := func(object, name, tool string) string {
		return fmt.Sprintf("kind: VirtualMCPCompositeToolDefinition\nmetadata: {name: %s}\nspec: {name: %s, description: d, steps: [{id: a, tool: %s}]}", object, name, tool)
	}
	named := func(object, name string) string { return definition(object, name, "files_list_dir") }
	type write struct {
		manifest string
		admitted bool
		user     string
		after    time.Duration
	}
	denied := func(manifest string) write { return write{manifest: manifest} }
	admitted := func(manifest string) write { return write{manifest: manifest, admitted: true} }
	typo := definition("three", "c", "files_nope")

	// The definitions one, two and three start as the composites a, b and c.
	for name, writes := range map[string][]write{
		"a swap":                    {denied(named("one", "b")), admitted(named("two", "a")), admitted(named("one", "b"))},
		"a ring of three":           {denied(named("one", "b")), denied(named("two", "c")), admitted(named("three", "a")), admitted(named("two", "c")), admitted(named("one", "b"))},
		"a swap beside a typo":      {denied(typo), denied(named("one", "b")), admitted(named("two", "a")), denied(typo)},
		"a collision, sent again":   {denied(named("one", "b")), denied(named("one", "b"))},
		"the same mistake twice":    {denied(named("one", "c")), denied(named("two", "c")), denied(named("one", "c"))},
		"a partner with a typo":     {denied(definition("one", "b", "files_nope")), denied(named("two", "a"))},
		"a partner that was undone": {denied(named("one", "b")), admitted(named("one", "a")), denied(named("two", "a"))},
		"another user's partner":    {denied(named("one", "b")), {manifest: named("two", "a"), user: "other"}},
		"a partner from long ago":   {denied(named("one", "b")), {manifest: named("two", "a"), after: 6 * time.Minute}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const server = "spec: {config: {compositeToolRefs: [{name: one}, {name: two}, {name: three}]}}"
				w, _ := fixture.Scenario(server).Stage(t)
				for _, manifest := range []string{server, named("one", "a"), named("two", "b"), named("three", "c")} {
					w.Put(manifest)
				}
				var coupled engine.CoupledWrites
				for i, write := range writes {
					time.Sleep(write.after)
					change := engine.Change{New: w.Decode(write.manifest)}
					change.Old = w.View().Get(toolhive.RefTo(change.New))
					findings := w.Review(t.Context(), w.View(), change)
					findings = coupled.Reconsider(t.Context(), &w.Engine, w.View(), engine.Write{Change: change, User: write.user}, findings)
					isDenied := slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Level == policy.Deny })
					if isDenied == write.admitted {
						t.Fatalf("write %d: want admitted=%t, got %v", i, write.admitted, findings)
					}
					if write.admitted {
						w.Put(write.manifest)
					}
				}
			})
		})
	}
}
