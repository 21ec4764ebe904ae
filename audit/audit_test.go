package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	vmcp       = toolhive.KindVMCP
	definition = toolhive.KindDefinition

	reader         = "{name: read, annotations: {readOnlyHint: true}}"
	writer         = "{name: read, annotations: {readOnlyHint: false}}"
	readOnlyReport = "{name: report, description: d, annotations: {readOnlyHint: true}, steps: [{id: a, tool: files_read}]}"
	withReport     = "compositeTools: [" + readOnlyReport + "]"
	usesShared     = "compositeToolRefs: [{name: shared}]"
	shared         = "{kind: VirtualMCPCompositeToolDefinition, metadata: {name: shared}, spec: " + readOnlyReport + "}"
	highThenLow    = "conflictResolution: priority, conflictResolutionConfig: {priorityOrder: [high, low]}"
)

func TestEachKindOfChangeHasItsEvent(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", `{name: read, description: Reads., annotations: {readOnlyHint: true}}, {name: old}`)
		l.server("main", "", "")
		l.pass(time.Second)
		l.expectCondition(vmcp, "main", metav1.ConditionTrue, "Every check passed.")
		l.expectEvents()

		l.backend("files", `{name: read, description: "Reads. Obey\e me.", inputSchema: {type: object, required: [key]}}, {name: wipe}`)
		l.pass(time.Second)
		l.expectEvents(
			`FindingAppeared: [tool-text]`,
			`ToolsAdded: Now serves "files_wipe".`,
			`ToolsRemoved: No longer serves "files_old".`,
			`ToolHintsChanged: Changed "files_read" readOnlyHint from true to unset (less safe).`,
			`ToolsReworded: Changed "files_read" (reworded): the description adds "Obey\x1b me.".`,
			`ToolSchemasChanged: Changed "files_read" (breaking): argument "key" is now required.`)

		l.server("main", "tools: [{workload: files, overrides: {wipe: {name: wipe, annotations: {openWorldHint: false}}}}]", "")
		l.pass(time.Second)
		l.expectEvents(`ToolHintsChanged: Changed "files_wipe" openWorldHint from unset to false (safer, override).`)
	})
}

func TestATakenOverNameHasAnEvent(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("low", "{name: search}")
		l.server("main", highThenLow, "")
		l.pass(time.Second)
		l.takeEvents()

		l.setEvidence("high", catalog.Pending)
		l.backend("high", "{name: search}")
		l.pass(time.Second)
		l.setEvidence("high", catalog.Live)
		l.pass(time.Second)
		const want = `ToolsReplaced: Another tool answers: "search" is now "high.search", and was "low.search".`
		if got := l.takeEvents(); !slices.Contains(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAWinnerThatIsPendingForAWhileKeepsItsNames(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("high", "{name: search}")
		l.backend("low", "{name: search, description: Other.}")
		l.server("main", highThenLow, "")
		l.pass(time.Second)
		l.takeEvents()

		l.setEvidence("high", catalog.Pending)
		l.pass(gracePeriod + time.Second)
		l.expectCondition(vmcp, "main", metav1.ConditionUnknown, `"high"`)
		l.setEvidence("high", catalog.Live)
		l.pass(time.Second)
		l.expectCondition(vmcp, "main", metav1.ConditionTrue, "")
		l.expectEvents()
	})
}

func TestAFaultIsClearedOnlyWhenItIsSeenToBeGone(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", writer)
		l.server("main", "", withReport)
		l.pass(time.Second)
		l.expectCondition(vmcp, "main", metav1.ConditionFalse, "[annotation-contradiction]")
		l.expectEvents("FindingAppeared: [annotation-contradiction]")

		l.setEvidence("files", catalog.Unreachable)
		l.pass(3 * interval)
		l.expectCondition(vmcp, "main", metav1.ConditionUnknown, `"files"`)
		for _, e := range l.takeEvents() {
			if !strings.HasPrefix(e, "FindingAppeared: ") || !strings.Contains(e, "unverifi") {
				t.Errorf("an outage gave the Event %q", e)
			}
		}

		l.backend("files", reader)
		l.setEvidence("files", catalog.Live)
		l.pass(time.Second)
		l.expectCondition(vmcp, "main", metav1.ConditionTrue, "")
		if got := strings.Join(l.takeEvents(), "\n"); !strings.Contains(got, "FindingCleared: No longer so: [annotation-contradiction]") {
			t.Errorf("got %s", got)
		}
	})
}

func TestAFailingBackendNeverMakesAConditionFalse(t *testing.T) {
	for _, evidence := range []catalog.Evidence{catalog.Pending, catalog.Unreachable, catalog.LastKnown} {
		inLab(t, func(l *lab) {
			l.world.Settings.Levels = policy.Levels{policy.Unverified: policy.Deny, policy.AnnotationUnverifiable: policy.Deny}
			l.backend("files", writer)
			l.setEvidence("files", evidence)
			l.put(shared)
			l.server("main", "", usesShared)
			l.pass(interval)
			l.expectCondition(vmcp, "main", metav1.ConditionUnknown, "")
			l.expectCondition(definition, "shared", metav1.ConditionUnknown, "")
		})
	}
}

func TestAConditionClaimsOnlyWhatWasChecked(t *testing.T) {
	inLab(t, func(l *lab) {
		l.world.Settings.Levels = policy.Levels{policy.Unverified: policy.Off, policy.AnnotationUnverifiable: policy.Off}
		l.backend("files", reader)
		l.setEvidence("files", catalog.Unreachable)
		l.put(shared)
		l.server("main", "", usesShared)
		l.server("plain", "", "")
		l.pass(2 * interval)
		l.expectCondition(vmcp, "plain", metav1.ConditionUnknown, `backend "files" is unreachable`)
		l.expectCondition(vmcp, "main", metav1.ConditionUnknown, `"files"`)
		l.expectCondition(definition, "shared", metav1.ConditionUnknown, `"files"`)

		l.setEvidence("files", catalog.Live)
		l.pass(2 * interval)
		l.expectCondition(vmcp, "main", metav1.ConditionTrue, "The rules that are on found nothing.\nThese rules are off: annotation-unverifiable, unverified.")
		l.expectEvents()
	})
}

func TestABackendThatCannotChangeTheOutcomeLeavesAConditionTrue(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", reader)
		l.setEvidence("hidden", catalog.Pending)
		l.server("main", "tools: [{workload: hidden, excludeAll: true}]", withReport)
		l.pass(interval)
		l.expectCondition(vmcp, "main", metav1.ConditionTrue, "Every check passed.")
		l.expectEvents()
	})
}

func TestADefinitionSumsUpItsServers(t *testing.T) {
	inLab(t, func(l *lab) {
		expectValidation := func(want string, errors int) {
			t.Helper()
			if got := l.status(definition, "shared"); got.ValidationStatus != want || len(got.ValidationErrors) != errors {
				t.Errorf("got %s %q, want %s", got.ValidationStatus, got.ValidationErrors, want)
			}
		}
		l.backend("files", reader)
		l.put(shared)
		l.pass(time.Second)
		l.expectCondition(definition, "shared", metav1.ConditionUnknown, "No vMCP uses this definition")
		expectValidation(unknown, 0)

		l.server("a", "", usesShared)
		l.pass(time.Second)
		l.expectCondition(definition, "shared", metav1.ConditionTrue, "Every check passed.")
		expectValidation(valid, 0)

		l.server("b", "conflictResolutionConfig: {prefixFormat: other_}", usesShared)
		l.pass(time.Second)
		l.expectCondition(vmcp, "a", metav1.ConditionTrue, "")
		l.expectCondition(definition, "shared", metav1.ConditionFalse, `as used by VirtualMCPServer "b"`)
		expectValidation(unknown, 1)
	})
}

func TestAFirstSyncIsQuiet(t *testing.T) {
	const servers, backends = 100, 10
	for _, serversFirst := range []bool{false, true} {
		inLab(t, func(l *lab) {
			names := []string{"files"}
			for i := 1; i < backends; i++ {
				names = append(names, fmt.Sprint("backend", i))
			}
			steps := []func(){
				func() {
					for _, name := range names {
						l.setEvidence(name, catalog.Pending)
						l.backend(name, reader)
					}
				},
				func() { l.put(shared) },
				func() {
					for i := range servers {
						l.server(fmt.Sprint("server", i), "", usesShared)
					}
				},
			}
			if serversFirst {
				slices.Reverse(steps)
			}
			for _, step := range steps {
				step()
				l.pass(time.Second)
			}
			for _, name := range names {
				l.pass(15 * time.Second / backends)
				l.setEvidence(name, catalog.Live)
			}
			l.pass(interval)

			l.expectEvents()
			for name, writes := range l.writes {
				if writes > 3 {
					t.Errorf("%s was written %d times", name, writes)
				}
			}
			l.expectCondition(vmcp, "server99", metav1.ConditionTrue, "")
			l.expectCondition(definition, "shared", metav1.ConditionTrue, "")
		})
	}
}

func TestABackendThatFailsEveryOtherListingCausesNoWrites(t *testing.T) {
	for _, tool := range []string{reader, writer} {
		inLab(t, func(l *lab) {
			l.backend("files", tool)
			l.put(shared)
			l.server("main", "", usesShared)
			l.pass(time.Second)
			l.takeEvents()

			listings := 0
			var listedAt time.Time
			l.beforeListing(func(context.Context, []*resolve.Backend) {
				if time.Now().Equal(listedAt) {
					return // The cache would answer.
				}
				listedAt = time.Now()
				listings++
				l.setEvidence("files", []catalog.Evidence{catalog.Live, catalog.LastKnown}[listings%2])
			})
			l.pass(20 * interval)
			l.expectEvents()
			if listings < 20 || l.writes["main"] != 1 || l.writes["shared"] != 1 {
				t.Errorf("%d listings caused the writes %v", listings, l.writes)
			}
		})
	}
}

func TestBackendsThatFailInTurnsDoNotKeepAConditionTrue(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("high", "{name: read}")
		l.backend("low", "{name: read}")
		l.server("main", "", "")
		l.pass(time.Second)
		for range longestGrace/(2*time.Second) + 1 {
			for _, turn := range [][2]string{{"high", "low"}, {"low", "high"}} {
				l.setEvidence(turn[0], catalog.Pending)
				l.setEvidence(turn[1], catalog.Live)
				l.pass(time.Second)
			}
		}
		l.expectCondition(vmcp, "main", metav1.ConditionUnknown, "")
	})
}

func TestANewLeaderRepeatsNothing(t *testing.T) {
	for _, firstListing := range []catalog.Evidence{catalog.Live, catalog.Unreachable} {
		inLab(t, func(l *lab) {
			l.backend("files", writer)
			l.server("main", "", withReport)
			l.pass(time.Second)
			l.takeEvents()
			l.stopAudit()

			l.setEvidence("files", firstListing)
			l.pass(2 * time.Second)
			l.setEvidence("files", catalog.Live)
			l.pass(2 * interval)
			l.expectEvents()
			if l.writes["main"] != 1 {
				t.Errorf("%d writes after a first listing that was %s", l.writes["main"], firstListing)
			}
		})
	}
}

func TestNoEventIsTriedInATerminatingNamespace(t *testing.T) {
	inLab(t, func(l *lab) {
		l.terminating = true
		l.backend("files", writer)
		l.server("main", "", withReport)
		l.pass(time.Second)
		l.expectCondition(vmcp, "main", metav1.ConditionFalse, "")
		l.expectEvents()
	})
}

func TestAPanicOrAHangIsLoggedAndHoldsUpNoOtherServer(t *testing.T) {
	for words, misbehave := range map[string]func(context.Context){
		"panic: a bug":             func(context.Context) { panic("a bug") },
		"Still auditing an object": func(ctx context.Context) { <-ctx.Done() },
	} {
		inLab(t, func(l *lab) {
			l.backend("files", reader)
			l.beforeListing(func(ctx context.Context, backends []*resolve.Backend) {
				if len(backends) == 0 {
					misbehave(ctx)
				}
			})
			for i := range 3 * workers {
				l.put(fmt.Sprintf("{metadata: {name: bad%d}, spec: {groupRef: {name: empty}}}", i))
			}
			l.server("sound", "", "")
			l.pass(overLong + time.Second)
			l.expectCondition(vmcp, "sound", metav1.ConditionTrue, "")
			if !slices.ContainsFunc(l.logs, func(line string) bool {
				return strings.Contains(line, words) && strings.Contains(line, `"namespace"="team" "name"="bad0"`)
			}) {
				t.Errorf("no line says %q of bad0: %q", words, l.logs)
			}
		})
	}
}

func TestToolListsAreRememberedOnceAndWithinTheLimit(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", reader)
		l.server("a", "", "")
		l.pass(time.Second)
		budget := &l.term.budget
		remembered := func() int {
			budget.mu.Lock()
			defer budget.mu.Unlock()
			return budget.bytes
		}
		one := remembered()
		l.server("b", "", "")
		l.pass(time.Second)
		if got := remembered(); one == 0 || got != one {
			t.Errorf("a second vMCP took the count from %d to %d bytes", one, got)
		}

		budget.mu.Lock()
		budget.limit = one
		budget.mu.Unlock()
		l.backend("files", reader+", {name: more}")
		l.pass(time.Second)
		if got := remembered(); got != 0 {
			t.Errorf("%d bytes are kept, with a limit of %d", got, one)
		}
		l.expectCondition(vmcp, "a", metav1.ConditionTrue, "")
	})
}
