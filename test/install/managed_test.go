//go:build linux

package install_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// enforceAsAKS stands in for AKS's admissions enforcer, which adds to the namespace
// selector of every webhook unless its configuration opts out.
func (r *release) enforceAsAKS() {
	r.t.Helper()
	var config admissionv1.ValidatingWebhookConfiguration
	expect.NoError(r.t, r.Client.Get(r.t.Context(), client.ObjectKey{Name: name}, &config))
	if config.Annotations["admissions.enforcer/disabled"] == "true" {
		return
	}
	for _, hook := range config.Webhooks {
		hook.NamespaceSelector.MatchExpressions = append(hook.NamespaceSelector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: "control-plane", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"true"}})
	}
	expect.NoError(r.t, r.Client.Update(r.t.Context(), &config, client.FieldOwner("admissionsenforcer")))
}

func TestUpgradeOnAKS(t *testing.T) {
	version, err := cluster.Run(t.Context(), "helm", "", "version", "--short")
	expect.NoError(t, err)
	if strings.HasPrefix(version, "v3.") {
		t.Skip("Helm 3 does not apply on the server, so it meets no conflicts")
	}
	const values = "warnOnlyNamespaces: [trial]\n"
	r := newRelease(t, cluster.Options{NoCRDs: true})
	r.apply("install", values)
	r.enforceAsAKS()
	r.apply("upgrade", values)

	t.Log("Without the annotation an upgrade fails, until one forces its way.")
	r.apply("upgrade", values+"webhook: {annotations: {admissions.enforcer/disabled: 'false'}}")
	r.enforceAsAKS()
	_, err = r.applyChart("upgrade", chart, values)
	expect.Contains(t, fmt.Sprint(err), "conflict", "admissionsenforcer")
	_, err = r.applyChart("upgrade", chart, values, "--force-conflicts")
	expect.NoError(t, err)
	r.enforceAsAKS()
	r.apply("upgrade", values)
}

// No network plugin runs in these tests, so this reads the policy and cannot try it.
func TestNetworkPolicyIngress(t *testing.T) {
	const (
		agents  = `{"podSelector":{"matchLabels":{"app":"agent"}}}`
		webhook = `"ports":[{"protocol":"TCP","port":10250}]`
		metrics = `{"ports":[{"protocol":"TCP","port":8080}]}`
		probes  = `{"ports":[{"protocol":"TCP","port":8081}],"from":[{"ipBlock":{"cidr":"169.254.7.127/32"}},` +
			`{"ipBlock":{"cidr":"fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128"}}]}`
	)
	for values, want := range map[string]string{
		"": `{` + webhook + `},{"ports":[{"protocol":"TCP","port":8080},{"protocol":"TCP","port":15008}]}`,
		"secretNamespaces: [a]\nnetworkPolicy: {apiServerFrom: [" + agents + "]}": `{` + webhook + `,"from":[` + agents + `]},` + metrics,
		"networkPolicy: {apiServerCIDRs: [10.0.0.1/32], apiServerFrom: [" + agents + "]}": `{` + webhook +
			`,"from":[{"ipBlock":{"cidr":"10.0.0.1/32"}},` + agents + `]},` + metrics,
	} {
		got, err := json.Marshal(rendered[networkingv1.NetworkPolicy](t, "network-policy.yaml", values).Spec.Ingress)
		expect.NoError(t, err)
		want = "[" + want + "," + probes + "]"
		if string(got) != want {
			t.Errorf("with values %q:\ngot  %s\nwant %s", values, got, want)
		}
	}
}

func TestSidecarsLeaveTheWebhookAndItsTestAlone(t *testing.T) {
	const istio, linkerd = "traffic.sidecar.istio.io/excludeInboundPorts", "config.linkerd.io/skip-inbound-ports"
	values := "ports: {webhook: 9443}\npodAnnotations: {" + linkerd + ": '9443,8080'}"
	annotations := rendered[appsv1.Deployment](t, "deployment.yaml", values).Spec.Template.Annotations
	if annotations[istio] != "9443" || annotations[linkerd] != "9443,8080" {
		t.Errorf("the pods' annotations are %v", annotations)
	}
	probe, err := render(t, "", "--show-only", "templates/tests/probe.yaml")
	expect.NoError(t, err)
	expect.Contains(t, probe, `sidecar.istio.io/inject: "false"`, "linkerd.io/inject: disabled")
}

func TestAsASubchart(t *testing.T) {
	parent := t.TempDir()
	expect.NoError(t, os.CopyFS(filepath.Join(parent, "charts", name), os.DirFS(chart)))
	writeFile(t, filepath.Join(parent, "Chart.yaml"), []byte(`
apiVersion: v2
name: platform
version: 1.0.0
dependencies: [{name: vmcp-guard, alias: vmcpGuard, version: "*", condition: vmcpGuard.enabled}]
`), 0o600)
	template := func(values string) string {
		text, err := cluster.Run(t.Context(), "helm", values, "template", "platform", parent, "--values", "-")
		expect.NoError(t, err)
		return text
	}
	expect.Contains(t, template("global: {region: a}\nvmcpGuard: {enabled: true, warnOnly: true}"),
		"--warn-only\n", "--dns-name=platform-vmcpguard.default.svc\n")
	if text := strings.TrimSpace(template("vmcpGuard: {enabled: false}")); text != "" {
		t.Errorf("disabled, it renders:\n%s", text)
	}
}
