//go:build linux

package install_test

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/controllers"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func TestRealArgoCDInstallsTheChart(t *testing.T) {
	controllers.Dir(t)
	r := newRunnableRelease(t, cluster.Options{})
	controllers.StartArgoCD(t, r.Cluster)
	project, application, _ := strings.Cut(controllers.Shipped(t, "argocd/vmcp-guard.yaml"), "---\n")
	app := controllers.NewApplication(t, r.Cluster, application)
	app.Patch(fmt.Sprintf("spec: {source: {helm: {valuesObject: {image: {repository: %q}, allowCIDRs: [127.0.0.0/8], ports: {service: 8443}}}}}", r.repository))
	project = strings.ReplaceAll(project, controllers.ExampleRepository, app.URL())
	expect.NoError(t, os.CopyFS(filepath.Join(app.Dir, "charts", name), os.DirFS(chart)))

	t.Log("A project must allow the namespace default.")
	narrow := strings.Replace(project, "namespace: default", "namespace: "+name, 1)
	expect.NoError(t, r.Apply(t.Context(), controllers.ArgoNamespace, narrow).Err)
	app.Commit(nil)
	app.Expect("OutOfSync", "Missing")
	expect.Contains(t, fmt.Sprint(app.Sync(app.Commit(nil))), "namespace default is not permitted")

	expect.NoError(t, r.Apply(t.Context(), controllers.ArgoNamespace, project).Err)
	expect.Eventually(t, func() error { return app.Sync(app.Commit(nil)) })
	r.serve(2)
	r.expectDenial()
	r.reportRolledOut()
	app.Expect("Synced", "Healthy")

	t.Log("No later sync disturbs the certificates that the webhook has written.")
	for _, patch := range []string{
		"spec: {}",
		"spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}",
		"metadata: {annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=true}}",
	} {
		app.Patch(patch)
		r.underLoad(func() { expect.NoError(t, app.Sync(app.Commit(nil))) }, r.denies)
		r.reportRolledOut()
		app.Expect("Synced", "Healthy")
	}
}

// reportRolledOut writes the statuses that kube-controller-manager would, once both replicas are ready.
func (r *release) reportRolledOut() {
	r.t.Helper()
	for kind, status := range map[string]string{
		"deployment":          "replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2",
		"poddisruptionbudget": `conditions: [{type: DisruptionAllowed, status: "True", reason: SufficientPods, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]`,
	} {
		generation := r.kubectl("get", kind, name, "--namespace", name, "--output=jsonpath={.metadata.generation}")
		patch := fmt.Sprintf("status: {observedGeneration: %s, %s}", generation, status)
		r.kubectl("patch", kind, name, "--namespace", name, "--subresource=status", "--type=merge", "--patch", patch)
	}
}

// With these lives, the certificate renews every 30 s and the CA after 100 s.
// Only cert-manager's own webhook would refuse lives so short, and it does not run.
func TestRealCertManagerIssuesAndRenews(t *testing.T) {
	controllers.NeedCertManager(t)
	r := newRunnableRelease(t, cluster.Options{})
	r.installCertManagersCRDs()
	controllers.StartCertManager(t, r.Cluster)
	r.apply("install", "certificates: {mode: cert-manager, duration: 45s, caDuration: 150s}")
	var secret corev1.Secret
	expect.Eventually(t, func() error {
		return r.Client.Get(t.Context(), client.ObjectKey{Namespace: name, Name: name + "-tls"}, &secret)
	})
	s := r.serve(2)

	// awaitNew stands in for the kubelet, until a key of the Secret has changed and is mounted.
	awaitNew := func(key string) {
		before := string(secret.Data[key])
		expect.Eventually(t, func() error {
			r.get(name+"-tls", &secret)
			for _, p := range s.pods {
				p.mountVolumes()
			}
			if string(secret.Data[key]) == before {
				return errors.New(key + " has not been renewed")
			}
			return nil
		})
	}
	s.renewUnderLoad(func() {
		awaitNew("tls.crt")
		awaitNew("ca.crt")
		// By this renewal the first CA has expired.
		awaitNew("tls.crt")
	}, func(before, after *x509.Certificate) bool { return after.NotAfter.After(before.NotAfter) })
}
