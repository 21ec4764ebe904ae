// Package controllers runs Argo CD, Flux's controllers and cert-manager as plain processes
// beside a test cluster, for `make test-gitops`. The user supplies them, in the directory
// that $CONTROLLERS names. Without it, a test that asks for one is skipped.
package controllers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// logLines is how much of each program's log a failed test shows.
const logLines = 30

// Dir returns the directory of the programs, or skips the test.
func Dir(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("CONTROLLERS")
	if dir == "" {
		t.Skip("make test-gitops runs this")
	}
	return dir
}

// installCRDs installs those that the user has supplied. Other objects in their files are ignored.
func installCRDs(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	options := envtest.CRDInstallOptions{Paths: []string{filepath.Join(Dir(t), "crds")}, ErrorIfPathMissing: true, MaxTime: 2 * time.Minute}
	_, err := envtest.InstallCRDs(c.Config, options)
	expect.NoError(t, err)
}

// start runs a program until the test ends, as the cluster's administrator. Of the user's
// environment it gets only PATH, so it finds no credentials and no other cluster.
func start(t *testing.T, c *cluster.Cluster, program string, env []string, args ...string) {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(Dir(t), program))
	expect.NoError(t, err)
	path, err = c.Tether(path)
	expect.NoError(t, err)
	helm, err := cluster.Tool(t.Context(), "helm")
	expect.NoError(t, err)
	home := t.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	expect.NoError(t, err)
	defer log.Close()

	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Dir = home
	cmd.Env = append([]string{
		"PATH=" + strings.Join([]string{Dir(t), filepath.Dir(helm), os.Getenv("PATH")}, ":"),
		"HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + c.Kubeconfig,
	}, env...)
	cmd.Stdout = log
	cmd.Stderr = log
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test's context has killed it.
		if t.Failed() {
			text, err := os.ReadFile(log.Name())
			expect.NoError(t, err)
			lines := strings.Split(string(text), "\n")
			t.Logf("the log of %s ends with:\n%s", program, strings.Join(lines[max(0, len(lines)-logLines):], "\n"))
		}
	})
}

// StartCertManager runs cert-manager's controller and its CA injector, which need their CRDs installed.
func StartCertManager(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	free, err := cluster.FreeAddresses(3)
	expect.NoError(t, err)
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false"}
	start(t, c, certManager, nil, append(common, "--metrics-listen-address="+free[0], "--internal-healthz-listen-address="+free[1])...)
	start(t, c, "cert-manager-cainjector", nil, append(common, "--metrics-listen-address="+free[2])...)
}

const certManager = "cert-manager-controller"

// NeedCertManager skips the test unless the user has supplied cert-manager, which is optional.
func NeedCertManager(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(Dir(t), certManager)); err != nil {
		t.Skip(err)
	}
}
