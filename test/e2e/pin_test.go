package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// pinned returns a vMCP with the annotation that the pin command writes into its file.
func (s *space) pinned(m manifest, files *mcpserver.Backend) manifest {
	s.t.Helper()
	program, err := cluster.Build(s.t.Context(), "./cmd/vmcp-guard")
	expect.NoError(s.t, err)
	file := filepath.Join(s.t.TempDir(), "gateway.yaml")
	expect.NoError(s.t, os.WriteFile(file, []byte(m.text(s.t)), 0o600))
	pin := exec.CommandContext(s.t.Context(), program, "pin", file, "--kubeconfig", s.cluster.Kubeconfig, "-n", s.namespace, "--backend", "files="+files.URL)
	if output, err := pin.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(file)
	expect.NoError(s.t, err)
	var written metav1.PartialObjectMetadata
	expect.NoError(s.t, yaml.Unmarshal(data, &written))
	m.Annotations = written.Annotations
	return m
}

func TestPinsNoticeAChangeThatCameWhileNoReplicaRan(t *testing.T) {
	s := auditedSpace(t)
	files := s.auditedBackend()
	gateway := s.pinned(vmcp(allowAll), files)
	s.given(gateway)

	files.SetTools(readTool, writeTool, mcpserver.Tool("wipe", mcpserver.Destructive))
	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{longDeadline, "--audit-interval=1s", "--max-age=1s"}}), 0)
	s.waitVerified(gateway, metav1.ConditionFalse, "pin-mismatch")
	s.apply(gateway.withSpec("serviceType: NodePort"), warned("pin-mismatch").saying("files_wipe"))

	gateway = s.pinned(gateway, files)
	s.apply(gateway, silent)
	s.waitVerified(gateway, metav1.ConditionTrue)
}
