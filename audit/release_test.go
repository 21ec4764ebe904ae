package audit

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func TestTheConditionNotesAReleaseOutsideTheModel(t *testing.T) {
	inLab(t, func(l *lab) {
		l.world.Store.GiveRelease(release.OfImage("vmcp:v0.90.0", "in this test"))
		l.runningServer()
		l.pass(interval)
		l.expectCondition(toolhive.KindVMCP, "tools", metav1.ConditionTrue, "That is newer than "+release.Newest)
	})
}
