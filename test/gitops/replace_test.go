package gitops_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func TestForcedReplaceKeepsADriftedVMCP(t *testing.T) {
	tm := land(t)
	tm.files.SetTools(harmfulRead)
	manifest, _, _ := strings.Cut(commit(1, "files_read"), "---")
	copied := strings.Replace(manifest, "name: team", "name: copy", 1)
	expect.Contains(t, shared.Apply(t.Context(), tm.namespace, copied, "--dry-run=server").Denial(), "[annotation-contradiction]")
	replace := []string{"replace", "--force", "--namespace", tm.namespace, "--filename", "-"}

	for range 3 {
		result := shared.Kubectl(t.Context(), manifest, replace...)
		expect.NoError(t, result.Err)
		expect.Contains(t, result.Stderr, "[annotation-contradiction]")
	}

	t.Log("A new fault is denied, and the old spec can still be put back.")
	worse := strings.Replace(manifest, "steps: [", "steps: [{id: other, tool: files_raed}, ", 1)
	expect.Contains(t, shared.Kubectl(t.Context(), worse, replace...).Denial(), "[step-unresolved]")
	expect.NoError(t, shared.Apply(t.Context(), tm.namespace, manifest).Err)
}

// With Force=true,Replace=true, Argo CD names no field manager. Only its user agent tells who it is.
func TestArgoCDsForcedReplaceLosesNoVMCP(t *testing.T) {
	tm := land(t)
	config := rest.CopyConfig(shared.Config)
	config.UserAgent = "argocd-application-controller/v0.0.0"
	argo, err := client.New(config, client.Options{Mapper: shared.Client.RESTMapper()})
	expect.NoError(t, err)
	mistyped := readObjects(t, tm.namespace, commit(1, "files_raed"))[0]

	first := mistyped.DeepCopy()
	first.SetName("first")
	expect.Contains(t, fmt.Sprint(argo.Create(t.Context(), first)), "denied the request", "[step-unresolved]")

	expect.NoError(t, argo.Delete(t.Context(), mistyped))
	expect.NoError(t, argo.Create(t.Context(), mistyped))
	tm.waitHealth("Degraded: ", "[step-unresolved]")
}
