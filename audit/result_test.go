package audit

import (
	"slices"
	"testing"
	"time"

	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// expectNamed asserts every series that names a vMCP, each as its cause, its name and its namespace.
func (l *lab) expectNamed(want ...string) {
	l.t.Helper()
	families, err := ctrlmetrics.Registry.Gather()
	expect.NoError(l.t, err)
	var got []string
	for _, family := range families {
		if family.GetName() != "vmcp_guard_audit_server_problem" {
			continue
		}
		for _, series := range family.GetMetric() {
			labels := series.GetLabel()
			got = append(got, labels[0].GetValue()+" "+labels[2].GetValue()+"/"+labels[1].GetValue())
		}
	}
	if !slices.Equal(got, want) {
		l.t.Errorf("got series %q, want %q", got, want)
	}
}

func TestASeriesNamesAVMCPOnlyWhileItHasAProblem(t *testing.T) {
	inLab(t, func(l *lab) {
		l.backend("files", reader)
		l.server("main", "", withReport)
		l.pass(time.Second)
		l.expectNamed()

		pinned := l.put(`{kind: VirtualMCPServer, metadata: {name: pinned, annotations: {vmcp-guard.dev/pins: v1}}, spec: {config: {` + withReport + `}}}`)
		l.pass(time.Second)
		l.expectNamed("pin team/pinned")

		l.backend("files", writer)
		l.pass(time.Second)
		l.expectNamed("fault team/main", "fault team/pinned", "pin team/pinned")

		l.stopAudit()
		l.expectNamed()
		l.pass(time.Second)
		l.expectNamed("fault team/main", "fault team/pinned", "pin team/pinned")

		l.world.Store.Delete(pinned.GetNamespace(), toolhive.RefTo(pinned))
		l.term.changed(pinned, nil)
		l.pass(time.Second)
		l.expectNamed("fault team/main")

		l.setEvidence("files", catalog.Unreachable)
		l.pass(2 * interval)
		l.expectNamed("unverified team/main")
	})
}
