package review_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// eachStoredVMCP stores the vMCP of every rule's scenario and of every recording, and runs a property on it.
func eachStoredVMCP(t *testing.T, property func(name string, w *fixture.World, v *toolhive.VirtualMCPServer)) {
	files, _ := filepath.Glob("../../policy/testdata/*.txtar")
	for _, file := range files {
		for _, c := range fixture.Cases(t, file) {
			w, change := c.Stage(t)
			if v, ok := change.New.(*toolhive.VirtualMCPServer); ok {
				w.Settings.Levels = nil
				w.Store.Put(v)
				property(c.Name, w, v)
			}
		}
	}
	for _, c := range conformance.Cases() {
		w, v := fixture.FromCase(t, c)
		w.Store.Put(v)
		property(c.Name, w, v)
	}
}

func edited(v *toolhive.VirtualMCPServer, edits ...finding.Edit) *toolhive.VirtualMCPServer {
	draft := finding.NewDraft(v)
	draft.Apply(edits...)
	result, _ := draft.Object().(*toolhive.VirtualMCPServer)
	result.Manifest().Applied = nil // A new apply replaces the annotation.
	return result
}

func wantAdmitted(t *testing.T, name string, w *fixture.World, old, updated *toolhive.VirtualMCPServer) {
	t.Helper()
	for _, f := range w.Review(review.Change{Old: old, New: updated}) {
		if f.Level == policy.Deny {
			t.Errorf("%s: denied for %s\nfrom %s\n  to %s", name, f.SeenFrom(f.Root), old.Manifest().Spec(), updated.Manifest().Spec())
		}
	}
}

func servedNames(report engine.Report) []string {
	var names []string
	for _, tool := range report.Reachable() {
		names = append(names, tool.Name)
	}
	return names
}

func TestEveryFixEndsItsFindingAndIsAdmitted(t *testing.T) {
	tried := map[policy.ID]int{}
	eachStoredVMCP(t, func(name string, w *fixture.World, v *toolhive.VirtualMCPServer) {
		before := w.Report(v)
		for _, f := range before.Findings {
			same := func(findings []policy.Weighed) int {
				return len(slices.DeleteFunc(slices.Clone(findings), func(g policy.Weighed) bool { return g.Key != f.Key || g.Rule != f.Rule }))
			}
			for _, fix := range f.Fixes {
				if fix.Edits[0].Place.Object != f.Root {
					continue
				}
				tried[f.Rule]++
				fixed := edited(v, fix.Edits...)
				after := w.Report(fixed)
				if same(after.Findings) >= same(before.Findings) {
					t.Errorf("%s: the finding stays after its fix:\n%s\n%s", name, f.SeenFrom(f.Root), fixed.Manifest().Spec())
				}
				if f.Rule == policy.VisibilityMissing && !slices.Equal(servedNames(before), servedNames(after)) {
					t.Errorf("%s: served %v, and after the fix %v", name, servedNames(before), servedNames(after))
				}
				wantAdmitted(t, name, w, v, fixed)
			}
		}
	})
	for _, rule := range []policy.ID{
		policy.InvalidConfig, policy.VisibilityIgnored, policy.ToolCollision, policy.StepUnresolved, policy.AnnotationContradiction,
		policy.AnnotationHiddenStep, policy.StepArguments, policy.VisibilityMissing, policy.OverrideContradiction,
		policy.WorkloadUnknown, policy.UnknownField, policy.FilterUnmatched, policy.ArgumentType,
	} {
		if tried[rule] == 0 {
			t.Errorf("no finding of %s had a fix", rule)
		}
	}
}

func TestAFixInAnEntryChangesOnlyThatBackend(t *testing.T) {
	for setting, want := range map[string]string{
		"excludeAllTools: true": "tracker_create_issue tracker_search",
		"exclude: true":         "tracker_create_issue tracker_search",
		"exclude: [write_file]": "files_list_dir files_read_file tracker_create_issue tracker_search",
		"include: [read_file]":  "files_read_file tracker_create_issue tracker_search",
	} {
		w, change := fixture.Scenario("spec: {config: {aggregation: {tools: [{workload: files, " + setting + "}]}}}").Stage(t)
		v, _ := change.New.(*toolhive.VirtualMCPServer)
		fixed := w.Report(edited(v, w.Report(v).Findings[0].Fixes[0].Edits...))
		if got := strings.Join(servedNames(fixed), " "); got != want || len(fixed.Findings) > 0 {
			t.Errorf("%s: the fix serves %s, with %d findings", setting, got, len(fixed.Findings))
		}
	}
}

func setTo(v *toolhive.VirtualMCPServer, path *toolhive.Path, value string) finding.Edit {
	return finding.Edit{Op: finding.OpSet, Place: toolhive.Place{Object: toolhive.RefTo(v), Path: path}, Value: []byte(value)}
}

func TestCorrectingATypeOrAnIDIsAdmitted(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	eachStoredVMCP(t, func(name string, w *fixture.World, v *toolhive.VirtualMCPServer) {
		composites := v.Spec.Config.CompositeTools
		// An edit that starts to serve a tool which breaks a guardrail is denied, whatever it corrects.
		if len(composites) == 0 || v.Manifest().Malformed != nil || w.Guardrails != nil {
			return
		}
		i := random.IntN(len(composites))
		composite := toolhive.ConfigPath.Child("compositeTools").At(i)
		field := []string{"name", "description", "steps"}[random.IntN(3)]
		wantAdmitted(t, name+", with a wrong type", w, edited(v, setTo(v, composite.Child(field), "5")), v)

		if len(composites[i].Steps) == 0 {
			return
		}
		// Other steps and templates may name the id, so it changes wherever it is the only such word.
		j := random.IntN(len(composites[i].Steps))
		id := composites[i].Steps[j].ID
		if strings.Count(string(finding.NewDraft(v).Value(composite)), id) == 1 {
			wantAdmitted(t, name+", with another id", w, v, edited(v, setTo(v, composite.Child("steps").At(j).Child("id"), `"renamed"`)))
		}
	})
}

func TestFixingOneOfVeryManyFaultsIsAdmitted(t *testing.T) {
	for _, faults := range []int{1100, finding.MaxPerCheck + 100} {
		w, _ := fixture.Scenario("spec: {}").Stage(t)
		w.Settings.Levels[policy.ClientLimit] = policy.Off
		composites := repeat(faults, `{"name":"c#","steps":[{"id":"a","tool":"files_list_dir"}]}`)
		v, _ := w.Put(`{"spec":{"config":{"compositeTools":[` + composites + `]}}}`).(*toolhive.VirtualMCPServer)
		fixed := edited(v, setTo(v, toolhive.ConfigPath.Child("compositeTools").At(0).Child("description"), `"d"`))
		findings := w.Review(review.Change{Old: v, New: fixed})
		if len(findings) != min(faults-1, finding.MaxPerCheck) || findings[0].Level == policy.Deny {
			t.Errorf("%d faults: got %d findings, the first of them %s", faults, len(findings), findings[0].Text())
		}
	}
}

func TestLoweringOneRuleNeverRemovesAnothersFinding(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	levels := []policy.Level{policy.Deny, policy.Warn, policy.Off}
	eachStoredVMCP(t, func(name string, w *fixture.World, v *toolhive.VirtualMCPServer) {
		w.Settings.Levels = policy.Levels{}
		for _, rule := range policy.Rules() {
			w.Settings.Levels[rule.ID] = levels[random.IntN(2)]
		}
		describe := func(f policy.Weighed) string { return fmt.Sprint(f.Level, " ", f.SeenFrom(f.Root)) }
		for before := w.Report(v).Findings; len(before) > 0; {
			lowered := before[random.IntN(len(before))].Rule
			w.Settings.Levels[lowered] = levels[slices.Index(levels, w.Settings.Levels[lowered])+1]
			after := w.Report(v).Findings
			for _, f := range before {
				// A rule that is off does not say what it could not check, either.
				itsOwn := f.Rule == lowered || strings.HasPrefix(f.Key, string(lowered)+"\x00")
				if !itsOwn && !slices.ContainsFunc(after, func(g policy.Weighed) bool { return describe(f) == describe(g) }) {
					t.Errorf("%s: lowering %s removes %s", name, lowered, describe(f))
				}
			}
			before = after
		}
	})
}
