package cluster

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

func (a *fakeAPI) addOperator(t *testing.T, namespace, created, image string) {
	t.Helper()
	var u unstructured.Unstructured
	err := u.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": {"name": "operator", "namespace": %q, "creationTimestamp": %q, "labels": {"app.kubernetes.io/name": "toolhive-operator"}},
		"spec": {"template": {"spec": {"containers": [{"env": [{"name": "VMCP_IMAGE", "value": %q}]}]}}}}`, namespace, created, image))
	if err != nil {
		t.Fatal(err)
	}
	a.objects["deployments"] = append(a.objects["deployments"], u)
}

func TestTheOldestOperatorGivesTheRelease(t *testing.T) {
	api, reader := newFakeAPI()
	if got := reader.detectRelease(t.Context()); got != (release.Release{}) {
		t.Errorf("detected %s without an operator", got)
	}
	api.addOperator(t, "tenant", "2026-06-01T00:00:00Z", "vmcp:v0.44.0")
	api.addOperator(t, "toolhive", "2026-01-01T00:00:00Z", "vmcp:v0.40.1")
	if got := reader.detectRelease(t.Context()).Version(); got != "v0.40.1" {
		t.Errorf("detected %s, want v0.40.1", got)
	}
}
