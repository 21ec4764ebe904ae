package controllers

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// StartFlux runs kustomize-controller and helm-controller. A source stands in for source-controller.
func StartFlux(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	installCRDs(t, c)
	for _, program := range []string{"kustomize-controller", "helm-controller"} {
		start(t, c, program, []string{"RUNTIME_NAMESPACE=default"}, "--metrics-addr=0", "--health-addr=0")
	}
}

// A source is a GitRepository or a HelmChart, and the repository behind it.
type source struct {
	object
	repository Repository
}

// publish serves the latest commit as an archive, and says so in the status, as source-controller would.
func (s source) publish(revision, prefix string) {
	s.t.Helper()
	archive := s.repository.git("archive", "--format=tar.gz", "--prefix="+prefix, "HEAD")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, archive) // The controller reports a download that fails.
	}))
	s.t.Cleanup(server.Close)
	s.patchStatus(fmt.Sprintf(`status:
  observedGeneration: 1
  conditions: [{type: Ready, status: "True", reason: Succeeded, message: "", observedGeneration: 1, lastTransitionTime: %[1]q}]
  artifact: {lastUpdateTime: %[1]q, url: %s/archive.tgz, path: archive.tgz, revision: %q, digest: "sha256:%x"}`,
		time.Now().UTC().Format(time.RFC3339), server.URL, revision, sha256.Sum256([]byte(archive))))
}

// A Deployer is a Kustomization or a HelmRelease. It has the shipped health checks, and a repository of its own.
type Deployer struct {
	object
	// push commits manifests, and returns the revision as which Flux will know them.
	push func(manifests string) string
	// revision is the latest that was pushed.
	revision string
}

// NewKustomization returns one that waits for health, prunes and forces.
func NewKustomization(t *testing.T, c *cluster.Cluster, namespace string) *Deployer {
	t.Helper()
	metadata := "metadata: {name: tools, namespace: " + namespace + "}"
	from := source{create(t, c, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, `+metadata+`,
  spec: {interval: 1h, url: "`+ExampleRepository+`"}}`), NewRepository(t)}
	d := &Deployer{object: create(t, c, `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, `+metadata+`,
  spec: {interval: 1h, timeout: 90s, wait: true, prune: true, force: true, targetNamespace: `+namespace+`, sourceRef: {kind: GitRepository, name: tools}}}`)}
	d.push = func(manifests string) string {
		revision := "main@sha1:" + from.repository.Commit(map[string]string{"all.yaml": manifests})
		from.publish(revision, "")
		return revision
	}
	d.Patch(Shipped(t, "flux/health-checks.yaml"))
	return d
}

// NewHelmRelease returns one that does not roll back, as the manual advises.
func NewHelmRelease(t *testing.T, c *cluster.Cluster, namespace string) *Deployer {
	t.Helper()
	metadata := "metadata: {name: tools, namespace: " + namespace + "}"
	from := source{create(t, c, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, `+metadata+`,
  spec: {interval: 1h, chart: tools, sourceRef: {kind: GitRepository, name: tools}}}`), NewRepository(t)}
	d := &Deployer{object: create(t, c, `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, `+metadata+`,
  spec: {interval: 1h, timeout: 90s, chartRef: {kind: HelmChart, name: tools}, upgrade: {strategy: {name: RetryOnFailure, retryInterval: 1h}}}}`)}
	versions := 0
	d.push = func(manifests string) string {
		versions++
		version := fmt.Sprintf("%d.0.0", versions)
		from.repository.Commit(map[string]string{"Chart.yaml": "apiVersion: v2\nname: tools\nversion: " + version + "\n", "templates/all.yaml": manifests})
		from.publish(version, "tools/")
		return version
	}
	d.Patch(Shipped(t, "flux/health-checks.yaml"))
	return d
}

// Push commits manifests, and does not wait for Flux.
func (d *Deployer) Push(manifests string) {
	d.t.Helper()
	d.revision = d.push(manifests)
}

type storedDeployer struct {
	Status struct {
		LastAttemptedRevision string
		Conditions            []metav1.Condition
	}
}

// Outcome waits until Flux is done with the latest commit. Unless that is Ready, the error is Flux's message.
func (d *Deployer) Outcome() error {
	d.t.Helper()
	var ready *metav1.Condition
	expect.Eventually(d.t, func() error {
		status := read[storedDeployer](d.object).Status
		ready = meta.FindStatusCondition(status.Conditions, "Ready")
		if status.LastAttemptedRevision != d.revision || ready == nil || ready.Status == metav1.ConditionUnknown {
			return fmt.Errorf("no outcome for %s yet: %+v", d.revision, status)
		}
		return nil
	})
	if ready.Status != metav1.ConditionTrue {
		return errors.New(ready.Message)
	}
	return nil
}
