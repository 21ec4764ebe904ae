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

// cli runs a command that must succeed on a vMCP's file and the namespace. It returns that file, and the output.
func (s *space) cli(command string, m manifest, flags ...string) (file, output string) {
	s.t.Helper()
	program, err := cluster.Build(s.t.Context(), "./cmd/vmcp-guard")
	expect.NoError(s.t, err)
	file = filepath.Join(s.t.TempDir(), "gateway.yaml")
	expect.NoError(s.t, os.WriteFile(file, []byte(m.text(s.t)), 0o600))
	args := append([]string{command, file, "--kubeconfig", s.cluster.Kubeconfig, "-n", s.namespace}, flags...)
	printed, err := exec.CommandContext(s.t.Context(), program, args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %s", err, printed)
	}
	return file, string(printed)
}

// pinned returns a vMCP with the annotation that the pin command writes into its file.
func (s *space) pinned(m manifest, flags ...string) manifest {
	s.t.Helper()
	file, _ := s.cli("pin", m, flags...)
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
	gateway := s.pinned(vmcp(allowAll), "--backend=files="+files.URL)
	s.given(gateway)

	files.SetTools(readTool, writeTool, mcpserver.Tool("wipe", mcpserver.Destructive))
	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{longDeadline, "--audit-interval=1s", "--max-age=1s"}}), 0)
	s.waitVerified(gateway, metav1.ConditionFalse, "pin-mismatch")
	s.apply(gateway.withSpec("serviceType: NodePort"), warned("pin-mismatch").saying("files_wipe"))

	gateway = s.pinned(gateway, "--backend=files="+files.URL)
	s.apply(gateway, silent)
	s.waitVerified(gateway, metav1.ConditionTrue)
}

func TestAPinnedToolCanBeRemovedInAnEmergency(t *testing.T) {
	s := auditedSpace(t)
	files := s.auditedBackend()
	gateway := s.pinned(vmcp(allowAll, flow("files_read")), "--backend=files="+files.URL)
	s.routeTo(s.startWebhook(cluster.WebhookOptions{Flags: []string{longDeadline, "--audit-interval=1s", "--max-age=1s"}}), 0)
	s.apply(gateway, silent)

	// Hiding the tool also changes the hints that the vMCP derives for the composite.
	narrowed := vmcp(only("{workload: files, filter: [write]}"), flow("files_read"))
	narrowed.Annotations = gateway.Annotations
	s.apply(narrowed, warned("pin-mismatch").saying("only takes tools away").notSaying("This change adds"))
	s.waitVerified(narrowed, metav1.ConditionFalse, "pin-mismatch")
}
