//go:build linux

package install_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// firstRelease is the commit of version 0.1.0.
const firstRelease = "16f8948"

// checkOut writes a commit's files into a new directory. It skips the test in a
// clone that lacks the commit.
func checkOut(t *testing.T, commit string) string {
	t.Helper()
	git := func(args ...string) error {
		return exec.CommandContext(t.Context(), "git", append([]string{"-C", cluster.Root()}, args...)...).Run()
	}
	if git("cat-file", "-e", commit+"^{commit}") != nil {
		t.Skipf("this clone lacks the commit %s", commit)
	}
	dir := t.TempDir()
	archive := filepath.Join(dir, "files.tar")
	expect.NoError(t, git("archive", "--output", archive, commit))
	expect.NoError(t, exec.CommandContext(t.Context(), "tar", "-xf", archive, "-C", dir).Run())
	return dir
}

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	old := checkOut(t, firstRelease)
	r := newRunnableRelease(t, cluster.Options{})
	_, err := makeIn(t, old, "push", "IMAGE="+r.repository, "VERSION="+firstRelease)
	expect.NoError(t, err)
	// The port is the one that EKS Fargate needs, and the delay only shortens the test.
	const values = "ports: {webhook: 9443}\nshutdownDelaySeconds: 3"
	_, err = r.applyChart("install", filepath.Join(old, "charts", name), values, "--set-string", "image.tag="+firstRelease)
	expect.NoError(t, err)
	s := r.serve(2)
	r.expectDenial()

	sound := vmcp("team", "", "aggregation: {defaultToolVisibility: allow}")
	expect.NoError(t, r.Apply(t.Context(), "default", sound).Err)
	admits := func() error {
		server := cluster.Object("VirtualMCPServer", "default", "team")
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"groupRef":{"name":"other"}}}`))
		return r.Client.Patch(t.Context(), server, patch, client.DryRunAll)
	}

	// With --reuse-values Helm drops the new chart's defaults, so the templates must do without them.
	r.underLoad(func() {
		_, err := r.applyChart("upgrade", chart, "", "--reuse-values", "--set", "image.tag=")
		expect.NoError(t, err)
		s.roll()
	}, r.denies, admits)
	for _, p := range s.pods {
		if strings.Contains(p.Spec.Containers[0].Image, firstRelease) || strings.Contains(p.logs(), "forbidden") {
			t.Errorf("pod %s runs the old image, or lacks a permission", p.ip)
		}
	}
	r.wantHelmTest(true, "denied")
}
