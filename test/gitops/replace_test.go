package gitops_test

import (
	"strings"
	"testing"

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
