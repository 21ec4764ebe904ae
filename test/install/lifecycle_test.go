//go:build linux

package install_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// suggested returns the arguments of the one command in the release's notes that starts with some words.
func (r *release) suggested(start string) []string {
	r.t.Helper()
	notes, err := r.helm("", "get", "notes", name)
	expect.NoError(r.t, err)
	expect.Contains(r.t, notes, start)
	return strings.Fields(regexp.MustCompile(start + ".*").FindString(notes))[1:]
}

// helmTest runs `helm test` as the notes print it, and its pod as the kubelet would. It returns the pod's log and Helm's verdict.
func (r *release) helmTest() (string, error) {
	r.t.Helper()
	r.kubectl("delete", "pod", name+"-test", "--namespace", name, "--ignore-not-found")
	args := r.suggested("helm test ")
	verdict := make(chan error, 1)
	go func() {
		_, err := r.Helm(r.t.Context(), "", args...) // The pod is on no node, so Helm gets an empty log.
		verdict <- err
	}()
	var stored corev1.Pod
	expect.Eventually(r.t, func() error {
		return r.Client.Get(r.t.Context(), client.ObjectKey{Namespace: name, Name: name + "-test"}, &stored)
	})
	p := r.startPod(corev1.PodTemplateSpec{ObjectMeta: stored.ObjectMeta, Spec: stored.Spec})
	stored.Status.Phase = corev1.PodSucceeded
	if p.wait() != 0 {
		stored.Status.Phase = corev1.PodFailed
	}
	expect.NoError(r.t, r.Client.Status().Update(r.t.Context(), &stored))
	return p.logs(), <-verdict
}

func (r *release) wantHelmTest(passes bool, log string) {
	r.t.Helper()
	got, err := r.helmTest()
	expect.Contains(r.t, got, log)
	if (err == nil) != passes {
		r.t.Fatalf("helm test: got error %v, want passes=%v", err, passes)
	}
}

func TestLifecycle(t *testing.T) {
	ctx := t.Context()
	r := newRunnableRelease(t, cluster.Options{NoCRDs: true})

	t.Log("It installs and turns ready before ToolHive's CRDs exist.")
	const guardrail = `guardrails: [{name: reads-only, match: server.name == "locked", tool: tool.readOnly}]`
	expect.Contains(t, r.apply("install", guardrail), "Who can call the webhook: anything that can reach it")
	s := r.serve(2)
	r.wantHelmTest(false, "install ToolHive's CRDs")
	expect.Contains(t, string(readFile(t, chart, "files", "alerts.yaml")), "run: helm "+strings.Join(r.suggested("helm test "), " ")+`"`)

	t.Log("It picks them up.")
	expect.NoError(t, r.InstallCRDs())
	s.waitForWatches()
	r.expectDenial()
	expect.Contains(t, fmt.Sprint(r.createBroken("v1alpha1")), "[invalid-config]")
	r.wantHelmTest(true, "denied")
	expect.Contains(t, s.pods[0].logs(), `"msg":"Not ready","check":"tls","reason":"there is no serving certificate yet"`)

	t.Log("The chart's roles are enough to list a backend, lead, and write status and Events.")
	backend := mcpserver.Start(mcpserver.Options{Tools: []json.RawMessage{mcpserver.Tool("read", mcpserver.ReadOnly)}})
	t.Cleanup(backend.Stop)
	expect.NoError(t, r.CreateGroup(ctx, "default", "tools"))
	expect.NoError(t, r.CreateBackend(ctx, cluster.Backend{Namespace: "default", Name: "files", Group: "tools", URL: backend.URL}))
	report := func(tool string) string {
		return vmcp("team", "", "compositeTools: [{name: report, description: d, steps: [{id: a, tool: "+tool+"}]}]")
	}
	s.waitForWatches()
	expect.Contains(t, r.Apply(ctx, "default", report("files_raed"), "--dry-run=server").Denial(), "[step-unresolved]", "files_read")
	expect.NoError(t, r.Apply(ctx, "default", report("files_read")).Err)
	r.kubectl("wait", "virtualmcpserver/team", "--for=condition=ToolsVerified", "--timeout=2m")
	r.kubectl("delete", "mcpserver", "files")
	expect.Eventually(t, func() error {
		return expect.Missing(r.kubectl("get", "events.events.k8s.io", "--output", "jsonpath={.items[*].reason}"), "ToolsRemoved")
	})
	for _, p := range s.pods {
		if strings.Contains(p.logs(), "forbidden") {
			t.Error("the API server refused the webhook something")
		}
	}
	r.storeUnenforceable()
	r.checkDashboardMetrics(s)

	t.Log("An upgrade keeps the CA, and replaces both pods with no failed request.")
	ca := func() string {
		return r.kubectl("get", "secret", name+"-ca", "--namespace", name, "--output", "jsonpath={.data}")
	}
	before := ca()
	r.underLoad(func() {
		r.apply("upgrade", "warnOnlyNamespaces: ["+name+"]")
		s.roll()
	}, r.denies)
	if ca() != before {
		t.Error("the upgrade replaced the CA")
	}
	r.wantHelmTest(true, "warned")

	t.Log("One of two replicas stops, and then a rollback removes a webhook, with no failed request.")
	r.underLoad(func() {
		s.stop(s.pods[0])
		_, err := r.helm("", "rollback", name)
		expect.NoError(t, err)
		s.roll()
	}, r.denies)

	t.Log("With the off switch thrown, helm test fails; an upgrade brings admission back.")
	r.kubectl(r.suggested("kubectl delete ")...)
	expect.Eventually(t, func() error { return r.createBroken("v1beta1") })
	r.wantHelmTest(false, "admitted")
	r.apply("upgrade", "")
	r.expectDenial()

	t.Log("With the CA's Secret deleted, the running replica goes on; an upgrade lets a new one start.")
	r.underLoad(func() {
		r.kubectl("delete", "secret", name+"-ca", "--namespace", name)
		r.apply("upgrade", "")
		s.add(r.startReplica())
	}, r.denies)

	t.Log("Uninstalling leaves nothing that blocks, and nothing that grants.")
	_, err := r.helm("", "uninstall", name)
	expect.NoError(t, err)
	expect.Eventually(t, func() error { return r.createBroken("v1beta1") })
	left := r.kubectl("get", "validatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,rolebindings,secrets,services,deployments",
		"--all-namespaces", "--selector", "app.kubernetes.io/name="+name, "--output", "name")
	if left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

// storeUnenforceable stores the vMCP "locked", and then a backend that keeps its tools from
// the guardrail. One metric has no series until there is such a vMCP.
func (r *release) storeUnenforceable() {
	r.t.Helper()
	ctx := r.t.Context()
	expect.NoError(r.t, r.CreateNamespace(ctx, "locked", nil))
	expect.NoError(r.t, r.CreateGroup(ctx, "locked", "tools"))
	expect.NoError(r.t, r.Apply(ctx, "locked", vmcp("locked", "", "")).Err)
	backend := mcpserver.Start(mcpserver.Options{Headers: map[string]string{"X-Key": "unknown"}})
	r.t.Cleanup(backend.Stop)
	expect.NoError(r.t, r.CreateBackend(ctx, cluster.Backend{Namespace: "locked", Name: "files", Group: "tools", URL: backend.URL}))
}

// checkDashboardMetrics fails if the dashboard or an alert reads a metric that no replica serves.
func (r *release) checkDashboardMetrics(s *service) {
	r.t.Helper()
	var wanted []string
	for _, file := range []string{"dashboard.json", "alerts.yaml"} {
		text, err := os.ReadFile(filepath.Join(chart, "files", file))
		expect.NoError(r.t, err)
		wanted = append(wanted, regexp.MustCompile(`vmcp_guard_\w+`).FindAllString(string(text), -1)...)
	}
	expect.Eventually(r.t, func() error { return expect.Missing(s.pods[0].metrics()+s.pods[1].metrics(), wanted...) })
}

func TestHelmTestWhenTheAPIServerCallsThroughAPod(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{})
	tunnel := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "tunnel"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: "registry.example.com/agent:1"}}},
	}
	expect.NoError(t, r.Client.Create(t.Context(), tunnel))
	tunnel.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "127.0.0.1"}
	expect.NoError(t, r.Client.Status().Update(t.Context(), tunnel))
	r.apply("install", "")
	s := r.serve(1)
	expect.Eventually(t, r.denies)

	log, err := r.helmTest()
	const want = `webhook probe: vmcp-guard checks requests, but users see no details, because the API server calls from an address that may be a pod's. ` +
		`Find "Leaving the details out" in the webhook's log, and add the namespace of the pod that has the address to ` +
		"the chart value controlPlaneNamespaces, or else the address to controlPlaneCIDRs\n"
	if err == nil || strings.Count(err.Error(), "POD LOGS") > 1 || log != want {
		t.Errorf("helm test gave the error %v, and the log:\n%s", err, log)
	}
	expect.Contains(t, s.pods[0].logs(), "Leaving the details out", "pod default/tunnel has the address")

	r.apply("upgrade", "controlPlaneNamespaces: [default]")
	s.roll()
	r.wantHelmTest(true, "denied")
}

func TestOlderCRDs(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{NoCRDs: true})
	expect.NoError(t, r.InstallCRDs(func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name != "v1alpha1"
		})
		crd.Spec.Versions[0].Storage = true
	}))
	r.kubectl("delete", "crd", "mcpserverentries."+cluster.Group)
	r.apply("install", `
auditInterval: 0
guardrails: [{name: no-anonymous, match: server.name == "open", server: "!server.anonymous", message: "Ask: the platform team."}]
`)
	r.serve(1)
	r.wantHelmTest(true, "denied")

	manifest := strings.Replace(vmcp("team", "", "aggregation: {conflictResolution: priority}"), "v1beta1", "v1alpha1", 1)
	expect.Contains(t, r.Apply(t.Context(), "default", manifest).Denial(), "[invalid-config]")

	t.Log("The chart's guardrails reach the webhook.")
	manifest = strings.Replace(vmcp("open", "", ""), "v1beta1", "v1alpha1", 1)
	expect.Contains(t, r.Apply(t.Context(), "default", manifest).Stderr, "[guardrail]", "Ask: the platform team.")
}

func TestKustomizeManifests(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can stand in for the Service's port 443")
	}
	r := newRunnableRelease(t, cluster.Options{})
	overlay := t.TempDir()
	base, err := filepath.Rel(overlay, filepath.Join(cluster.Root(), "config", "webhook"))
	expect.NoError(t, err)
	kustomization := fmt.Sprintf("{resources: [%s], images: [{name: vmcp-guard, newName: %q}]}", base, r.repository)
	writeFile(t, filepath.Join(overlay, "kustomization.yaml"), []byte(kustomization), 0o600)
	r.kubectl("apply", "--kustomize", overlay, "--server-side")
	r.serve(1)
	r.expectDenial()

	t.Log("The webhook's own writes are not drift.")
	if diff := r.Kubectl(t.Context(), "", "diff", "--kustomize", overlay, "--server-side"); diff.Err != nil {
		t.Error(diff.Err, diff.Stdout)
	}
}

func TestOptionalPodSettingsAreValid(t *testing.T) {
	r := newRelease(t, cluster.Options{NoCRDs: true})
	r.apply("install", `
fullnameOverride: guard
hostNetwork: true
ports: {webhook: 9443}
image: {pullSecrets: [pull]}
priorityClassName: system-cluster-critical
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}
topologySpreadConstraints: [{topologyKey: row, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
podLabels: {team: "1", app.kubernetes.io/name: would-break-the-selector}
podAnnotations: {note: "a: b"}
extraArgs: ["--zap-log-level=debug"]
extraEnv: [{name: EXTRA, value: "1"}]
networkPolicy: {apiServerFrom: [{podSelector: {matchLabels: {app: agent}}}], metricsFrom: [{namespaceSelector: {}}], egress: [{ports: [{port: 443}]}]}
monitoring: {dashboard: true, labels: {release: metrics}}
`)
	expect.Contains(t, r.kubectl("get", "deployment", "guard", "--namespace", name, "--output", "jsonpath={.spec}"),
		`"hostNetwork":true`, `"dnsPolicy":"ClusterFirstWithHostNet"`, `"maxSurge":0`, `"pull"`, `"system-cluster-critical"`, `"Exists"`,
		`"rack"`, `"row"`, `"team":"1"`, `"note":"a: b"`, `"--zap-log-level=debug"`, `"EXTRA"`, `"--dns-name=guard.vmcp-guard.svc"`)
}

func TestPermissions(t *testing.T) {
	r := newRelease(t, cluster.Options{})
	expect.NoError(t, r.CreateNamespace(t.Context(), "team", nil))
	check := func(want map[string]string) {
		t.Helper()
		expect.Eventually(t, func() (err error) {
			for action, answer := range want {
				args := append([]string{"auth", "can-i", "--as", "system:serviceaccount:" + name + ":" + name}, strings.Fields(action)...)
				if got := r.Kubectl(t.Context(), "", args...).Stdout; !strings.HasPrefix(got, answer) {
					err = errors.Join(err, fmt.Errorf("can it %s? got %q, want %s", action, got, answer))
				}
			}
			return err
		})
	}

	r.apply("install", "")
	check(map[string]string{
		"update secrets/vmcp-guard-ca -n vmcp-guard":       "yes",
		"get secrets/other -n vmcp-guard":                  "no",
		"list secrets -n vmcp-guard":                       "no",
		"create secrets -n vmcp-guard":                     "no",
		"get secrets/key -n team":                          "no",
		"patch validatingwebhookconfigurations/vmcp-guard": "yes",
		"patch validatingwebhookconfigurations/other":      "no",
		"patch virtualmcpservers --subresource=status":     "yes",
		"patch virtualmcpservers":                          "no",
		"watch pods --all-namespaces":                      "yes",
		"watch nodes":                                      "yes",
		"delete pods -n team":                              "no",
		"watch crds/embeddingservers." + cluster.Group:     "yes",
		"list configmaps":                                  "no",
		"list customresourcedefinitions":                   "no",
	})
	// These kinds' CRDs may be absent, and kubectl can ask only about those that are there.
	for _, resource := range []string{"mcpoidcconfigs", "mcptelemetryconfigs", "mcpauthzconfigs", "embeddingservers"} {
		review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + name + ":" + name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "watch", Group: cluster.Group, Resource: resource},
		}}
		expect.NoError(t, r.Client.Create(t.Context(), &review))
		if !review.Status.Allowed {
			t.Errorf("it cannot watch %s", resource)
		}
	}

	notes := r.apply("upgrade", `
secretNamespaces: [team]
networkPolicy: {apiServerCIDRs: [127.0.0.1/32]}
auditInterval: 0
certificates: {mode: secret, secret: {name: mine}}
webhook: {annotations: {example.com/inject-ca: "true"}}
`)
	expect.Contains(t, notes, "Who can call the webhook: only 127.0.0.1/32")
	check(map[string]string{
		"get secrets/key -n team":                          "yes",
		"list secrets -n team":                             "no",
		"get secrets/key -n default":                       "no",
		"get secrets/vmcp-guard-ca -n vmcp-guard":          "no",
		"patch validatingwebhookconfigurations/vmcp-guard": "no",
		"patch virtualmcpservers --subresource=status":     "no",
		"create leases -n vmcp-guard":                      "no",
	})
}
