package audit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const interval = time.Minute

// A lab runs the audit on a fake clock, over a fixture.World and a fake API server.
// The tests in test/e2e cover what only a real one can show, such as field managers.
type lab struct {
	t     *testing.T
	world *fixture.World
	term  *term
	stop  func()

	mu          sync.Mutex
	version     int
	statuses    map[toolhive.Ref]cluster.Status
	writes      map[string]int
	events      []string
	logs        []string
	terminating bool
	hook        func(context.Context, []*resolve.Backend)
	// listRunning answers for a running vMCP. It is set before the audit starts.
	listRunning func(context.Context, *resolve.Backend) catalog.Catalog
}

// inLab runs a test in a bubble of its own. The audit starts at the first call of pass.
func inLab(t *testing.T, test func(*lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &lab{t: t, world: fixture.New(t), statuses: map[toolhive.Ref]cluster.Status{}, writes: map[string]int{}}
		l.world.Settings.Levels = policy.Levels{}
		defer l.stopAudit()
		test(l)
	})
}

func (l *lab) startAudit() {
	auditor := &Auditor{Engine: l.world.Engine, ListOnce: l.listRunning, Interval: interval}
	auditor.Engine.Lister = l
	auditor.Log = funcr.New(func(_, line string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.logs = append(l.logs, line)
	}, funcr.Options{})
	l.term = newTerm(auditor, &l.world.Store, l)
	ctx, cancel := context.WithCancel(l.t.Context())
	var running sync.WaitGroup
	running.Go(func() { l.term.run(ctx) })
	l.stop = func() {
		cancel()
		running.Wait()
	}
}

func (l *lab) stopAudit() {
	if l.term != nil {
		l.stop()
		l.term = nil
	}
}

// pass lets time go by.
func (l *lab) pass(d time.Duration) {
	if l.term == nil {
		l.startAudit()
	}
	<-time.After(d)
	synctest.Wait()
}

// put stores a manifest as a new generation, and tells the audit.
func (l *lab) put(doc string) toolhive.Object {
	l.mu.Lock()
	defer l.mu.Unlock()
	obj := l.world.Decode(doc)
	obj.SetGeneration(int64(l.version + 1))
	l.storeObject(obj)
	return obj
}

func (l *lab) storeObject(obj toolhive.Object) {
	l.version++
	obj.SetResourceVersion(strconv.Itoa(l.version))
	if v, ok := obj.(*toolhive.VirtualMCPServer); ok {
		theirs := slices.DeleteFunc(slices.Clone(v.Status.Conditions), func(c metav1.Condition) bool { return c.Type == ConditionType })
		v.Status.Conditions = slices.Concat(theirs, l.statuses[toolhive.RefTo(v)].Conditions)
	}
	old := l.world.Store.Put(obj)
	if l.term != nil {
		l.term.changed(old, obj)
	}
}

// backend stores a ready MCPServer that lists tools, which are given in YAML.
func (l *lab) backend(name, tools string) {
	l.put(fmt.Sprintf("{kind: MCPServer, metadata: {name: %s}, lists: [%s]}", name, tools))
}

// setEvidence changes how a backend answers. As in a cluster, only a change of readiness prompts an audit.
func (l *lab) setEvidence(name string, evidence catalog.Evidence) {
	l.mu.Lock()
	was := l.world.Evidence[name]
	l.world.Evidence[name] = evidence
	l.mu.Unlock()
	if was == catalog.Pending || evidence == catalog.Pending {
		l.put("{kind: MCPServer, metadata: {name: " + name + "}}")
	}
}

// server stores a vMCP. Aggregation and config are further keys of spec.config.aggregation and spec.config.
func (l *lab) server(name, aggregation, config string) *toolhive.VirtualMCPServer {
	v, _ := l.put(fmt.Sprintf("{metadata: {name: %s}, spec: {incomingAuth: {type: anonymous}, config: {aggregation: {defaultToolVisibility: allow, %s}, %s}}}",
		name, aggregation, config)).(*toolhive.VirtualMCPServer)
	return v
}

func (l *lab) status(kind toolhive.Kind, name string) cluster.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.statuses[toolhive.Ref{Kind: kind, Name: name}]
}

func (l *lab) expectCondition(kind toolhive.Kind, name string, status metav1.ConditionStatus, words string) {
	l.t.Helper()
	c := ourCondition(l.status(kind, name).Conditions)
	if c == nil || c.Status != status || !strings.Contains(c.Message, words) {
		l.t.Errorf("%s has %v, want %s with %q", name, c, status, words)
	}
}

// takeEvents returns the Events since its last call, each as "reason: note".
func (l *lab) takeEvents() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	events := l.events
	l.events = nil
	return events
}

// expectEvents takes the Events, and compares how each starts.
func (l *lab) expectEvents(want ...string) {
	l.t.Helper()
	if got := l.takeEvents(); !slices.EqualFunc(got, want, strings.HasPrefix) {
		l.t.Errorf("got the Events:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// beforeListing has hook called before each check gets its tool lists.
func (l *lab) beforeListing(hook func(context.Context, []*resolve.Backend)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hook = hook
}

func (l *lab) Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog {
	l.mu.Lock()
	hook := l.hook
	l.mu.Unlock()
	if hook != nil {
		hook(ctx, backends)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.world.Catalogs(ctx, backends, maxAge)
}

func (l *lab) ReadStatus(_ context.Context, obj toolhive.Object) (cluster.StoredStatus, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ref := toolhive.RefTo(obj)
	return cluster.StoredStatus{Status: l.statuses[ref], ResourceVersion: l.world.View().Get(ref).GetResourceVersion(), OurValidation: true}, nil
}

func (l *lab) ApplyStatus(_ context.Context, obj toolhive.Object, status cluster.Status, _ string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if status.ValidationStatus == invalid {
		l.t.Error("the audit wrote Invalid")
	}
	l.statuses[toolhive.RefTo(obj)] = status
	l.writes[obj.GetName()]++
	switch stored := l.world.View().Get(toolhive.RefTo(obj)).(type) {
	case *toolhive.VirtualMCPServer:
		l.storeObject(new(*stored))
	case *toolhive.VirtualMCPCompositeToolDefinition:
		l.storeObject(new(*stored))
	}
	return nil
}

func (l *lab) Terminating(context.Context, string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.terminating
}

func (l *lab) Emit(_ context.Context, _ toolhive.Object, _, reason, note string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, reason+": "+note)
	return nil
}
