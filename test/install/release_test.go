//go:build linux

// Package install_test runs the real Helm, chart and image against a real API server.
// No kubelet, kube-proxy, controller manager or cert-manager runs: the tests stand
// in for them, in pod_test.go, service_test.go and certificates_test.go. The tests
// in real_test.go run cert-manager and Argo CD, for `make test-gitops`.
package install_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// name is the release's, its namespace's and most of its objects'.
const name = "vmcp-guard"

var chart = filepath.Join(cluster.Root(), "charts", name)

// A release is the chart in a cluster of its own.
type release struct {
	*cluster.Cluster
	t *testing.T
	// repository is where the image is. Only tests that run pods need one.
	repository string
}

// newRelease starts a cluster whose namespace enforces the restricted pod standard.
// It makes the test parallel, since most of them wait for pods to stop.
func newRelease(t *testing.T, options cluster.Options) *release {
	t.Helper()
	t.Parallel()
	c, err := cluster.Start(t.Context(), options)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.Stop()) })
	expect.NoError(t, c.CreateNamespace(t.Context(), name, map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}))
	return &release{Cluster: c, t: t}
}

func (r *release) helm(stdin string, args ...string) (string, error) {
	return r.Helm(r.t.Context(), stdin, append(args, "--namespace", name)...)
}

// apply runs "install" or "upgrade" with values, which are YAML, and returns the notes.
func (r *release) apply(verb, values string) string {
	r.t.Helper()
	notes, err := r.applyChart(verb, chart, values)
	expect.NoError(r.t, err)
	return notes
}

// applyChart is apply for any chart, with more flags.
func (r *release) applyChart(verb, chart, values string, flags ...string) (string, error) {
	args := []string{
		verb, name, chart, "--values", "-",
		"--set", "image.repository=" + cmp.Or(r.repository, name),
		"--set", "allowCIDRs={127.0.0.0/8}",
	}
	if os.Geteuid() != 0 {
		args = append(args, "--set", "ports.service=8443") // Only root can stand in for port 443.
	}
	return r.helm(values, append(args, flags...)...)
}

// get reads an object of the release's namespace.
func (r *release) get(objectName string, object client.Object) {
	r.t.Helper()
	expect.NoError(r.t, r.Client.Get(r.t.Context(), client.ObjectKey{Namespace: name, Name: objectName}, object))
}

func (r *release) kubectl(args ...string) string {
	r.t.Helper()
	result := r.Kubectl(r.t.Context(), "", args...)
	expect.NoError(r.t, result.Err)
	return result.Stdout
}

// startReplica does what the Deployment's controller would, and waits for the readiness probe.
func (r *release) startReplica() *pod {
	r.t.Helper()
	var deployment appsv1.Deployment
	r.get(name, &deployment)
	p := r.startPod(deployment.Spec.Template)
	expect.Eventually(r.t, p.ready)
	return p
}

// createBroken dry-runs a definition with no description.
func (r *release) createBroken(version string) error { return r.createDefinition(version, "") }

func (r *release) createDefinition(version, description string) error {
	definition := cluster.Object("VirtualMCPCompositeToolDefinition", "default", "flow")
	definition.SetAPIVersion(cluster.Group + "/" + version)
	definition.Object["spec"] = map[string]any{"name": "flow", "description": description, "steps": []any{map[string]any{"id": "a", "tool": "a"}}}
	return r.Client.Create(r.t.Context(), definition, client.DryRunAll)
}

// expectDenial waits until the API server's calls reach the webhook, and then
// ends the test unless the first broken definition is denied.
func (r *release) expectDenial() {
	r.t.Helper()
	answered := func() float64 {
		const calls = "apiserver_admission_webhook_request_total"
		metrics, err := r.APIServerMetrics(r.t.Context(), calls)
		expect.NoError(r.t, err)
		return metrics.Sum(calls, map[string]string{"name": "validate.vmcp-guard.dev", "code": "200"})
	}
	before := answered()
	expect.Eventually(r.t, func() error {
		err := r.createDefinition("v1beta1", "A sound one.")
		if answered() == before {
			return errors.Join(errors.New("the webhook has answered no call"), err)
		}
		return nil
	})
	expect.NoError(r.t, r.denies())
}

// denies returns an error unless the webhook itself denies a broken definition.
func (r *release) denies() error {
	return expect.Missing(fmt.Sprint(r.createBroken("v1beta1")), "denied the request", "[invalid-config]")
}
