package review_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// hangingLister has a list of every backend, and hangs when it must list one of them again.
type hangingLister struct {
	*fixture.World
	hung string
	// waitedFor names the backends whose fresh lists were waited for, and maxAge is how fresh.
	waitedFor []string
	maxAge    time.Duration
}

func (l *hangingLister) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	for _, b := range backends {
		if b.Bystander {
			continue
		}
		l.maxAge = maxAge
		l.waitedFor = text.Distinct(append(l.waitedFor, b.Name))
		if b.Name == l.hung {
			l.Evidence[b.Name] = catalog.LastKnown
			<-ctx.Done()
		}
	}
	return l.World.Catalogs(ctx, backends, maxAge)
}

const thirdBackend = "{kind: MCPServer, metadata: {name: slow}, lists: [{name: nap}]}\n---\n"

func withSteps(aggregation, annotations string, tools ...string) string {
	var steps []string
	for i, tool := range tools {
		steps = append(steps, fmt.Sprintf("{id: s%d, tool: %s}", i, tool))
	}
	return fmt.Sprintf("spec: {config: {aggregation: {%s}, compositeTools: [{name: a, description: d, annotations: {%s}, steps: [%s]}]}}",
		aggregation, annotations, strings.Join(steps, ", "))
}

func TestAReviewWaitsOnlyForTheListsThatItsVerdictRestsOn(t *testing.T) {
	const byPriority = "conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [files]}"
	for name, c := range map[string]struct {
		scenario  string
		listAge   time.Duration
		denied    bool
		waitedFor string
	}{
		"a typo":                         {withSteps("", "", "files_nope"), time.Minute, true, "files"},
		"a typo, beside a named backend": {withSteps("tools: [{workload: slow}]", "", "files_nope"), time.Minute, true, "files"},
		"a typo that any could cure":     {withSteps(byPriority, "", "nope"), time.Minute, true, "files slow tracker"},
		"a typo, on a list of just now":  {withSteps("", "", "files_nope"), 0, true, ""},
		"a typo, on a list of a while":   {withSteps("", "", "files_nope"), 2 * time.Second, true, "files"},
		"a fault of the text alone":      {withSteps("conflictResolution: manual", "", "list_dir"), time.Minute, true, ""},
		"a sound step":                   {withSteps("", "", "files_list_dir"), time.Minute, false, "files"},
		"a sound step, within max-age":   {withSteps("", "", "files_list_dir"), 2 * time.Second, false, ""},
	} {
		w, change := fixture.Scenario(thirdBackend + c.scenario).Stage(t)
		lister := &hangingLister{World: w}
		w.Lister, w.MaxAge, w.ListAge = lister, 10*time.Second, c.listAge
		denied := slices.ContainsFunc(w.Review(change), isDenial)
		if got := strings.Join(lister.waitedFor, " "); denied != c.denied || got != c.waitedFor {
			t.Errorf("%s: denied = %t after waiting for %q, want %t after %q", name, denied, got, c.denied, c.waitedFor)
		}
		if denied && lister.maxAge >= w.MaxAge {
			t.Errorf("%s: the denial took a list of up to %s", name, lister.maxAge)
		}
	}
}

func isDenial(f policy.Weighed) bool { return f.Level == policy.Deny }

// reviewBy returns the lines that a change is answered with, if it may wait until a deadline.
func reviewBy(t *testing.T, w *fixture.World, change review.Change, deadline time.Duration) string {
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	defer cancel()
	findings, err := review.Review(ctx, &w.Engine, w.View(), change)
	if err != nil {
		t.Fatal(err)
	}
	return fixture.Lines(findings, toolhive.RefTo(change.Subject()))
}

func TestFixingATypoDoesNotExcuseAFalseHintWhileABackendHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, change := fixture.Scenario(thirdBackend + withSteps("", "", "tracker_create_isue") + "\n---\n" +
			withSteps("", "readOnlyHint: true", "tracker_create_issue")).Stage(t)
		w.Lister, w.ListAge = &hangingLister{World: w, hung: "slow"}, time.Minute
		started := time.Now()
		expect.Contains(t, reviewBy(t, w, change, 3*time.Second), "deny [annotation-contradiction]")
		if waited := time.Since(started); waited > 0 {
			t.Errorf("waited %s for a backend that the denial does not rest on", waited)
		}
	})
}

func TestADeadlineChangesNoVerdictOnTheSameEvidence(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		for _, c := range fixture.Cases(t, file) {
			w, change := c.Stage(t)
			if got := reviewBy(t, w, change, 0); got != c.Want {
				t.Errorf("%s, with no time left:\n%swant:\n%s", c.Name, got, c.Want)
			}
		}
	}
}

func TestAReviewOfSeveralServersThatIsTooLateHasNoVerdict(t *testing.T) {
	const uses = "spec: {config: {compositeToolRefs: [{name: d}]}}}\n---\n"
	w, change := fixture.Scenario("{metadata: {name: a}, " + uses + "{metadata: {name: b}, " + uses +
		"{kind: VirtualMCPCompositeToolDefinition, metadata: {name: d}, spec: {name: d, description: d, steps: [{id: a, tool: files_nope}]}}").Stage(t)
	change.AnswerBy = time.Now().Add(-time.Second)
	if findings, err := review.Review(t.Context(), &w.Engine, w.View(), change); !errors.Is(err, review.ErrGivenUp) {
		t.Errorf("got %v, %v", findings, err)
	}
}
