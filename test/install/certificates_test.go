//go:build linux

package install_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"vmcp-guard.dev/vmcp-guard/certs/certstest"
	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

const dnsName = name + "." + name + ".svc"

// handshake opens a new connection, trusting only the stored caBundle, and returns
// the certificate served. The API server reuses connections, so its calls alone
// could miss a bad certificate.
func (r *release) handshake(address string) (*x509.Certificate, error) {
	var config admissionv1.ValidatingWebhookConfiguration
	if err := r.Client.Get(r.t.Context(), client.ObjectKey{Name: name}, &config); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(config.Webhooks[0].ClientConfig.CABundle)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, ServerName: dnsName}}
	conn, err := dialer.DialContext(r.t.Context(), "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

// renewUnderLoad calls renew, and waits until every replica serves a certificate that passes isNew.
func (s *service) renewUnderLoad(renew func(), isNew func(before, after *x509.Certificate) bool) {
	r := s.r
	r.t.Helper()
	r.expectDenial()
	before, err := r.handshake(s.address())
	expect.NoError(r.t, err)
	r.underLoad(func() {
		renew()
		for _, p := range s.pods {
			expect.Eventually(r.t, func() error {
				after, err := r.handshake(p.address(s.Spec.Ports[0].TargetPort))
				expect.NoError(r.t, err)
				if !isNew(before, after) {
					return errors.New("the old certificate is still served")
				}
				return expect.Missing(p.metrics(), fmt.Sprintf("\nvmcp_guard_certificate_expiry_timestamp_seconds %g\n", float64(after.NotAfter.Unix())))
			})
		}
	}, r.denies, func() error {
		_, err := r.handshake(s.address())
		return err
	})
}

// With these lives, certificates renew after 20 s and the CA after 40 to 50 s.
func TestSelfManagedCertificatesRenew(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{})
	r.apply("install", "certificates: {duration: 30s, caDuration: 1m}")
	r.serve(2).renewUnderLoad(func() {}, func(before, after *x509.Certificate) bool {
		return string(before.AuthorityKeyId) != string(after.AuthorityKeyId)
	})
}

func (r *release) storeCertificate(pair certstest.Pair, secretName string) {
	r.t.Helper()
	manifest := fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, type: %s, metadata: {name: %s}, stringData: {tls.crt: %q, tls.key: %q}}",
		corev1.SecretTypeTLS, secretName, pair.CertPEM, pair.KeyPEM)
	expect.NoError(r.t, r.Apply(r.t.Context(), name, manifest).Err)
}

func secretMode(ca certstest.Pair) string {
	return fmt.Sprintf("certificates: {mode: secret, secret: {name: mine, caBundle: %q}}", ca.CertPEM)
}

// checkSecretRenews stores a certificate, serves it, and replaces it under load.
func (r *release) checkSecretRenews(ca certstest.Pair, secretName, certificateFor string) {
	r.t.Helper()
	store := func(life time.Duration) {
		r.storeCertificate(ca.Issue(r.t, certificateFor, time.Now().Add(life)), secretName)
	}
	store(time.Hour)
	s := r.serve(2)
	s.renewUnderLoad(func() {
		store(2 * time.Hour)
		for _, p := range s.pods {
			p.mountVolumes()
		}
	}, func(before, after *x509.Certificate) bool { return after.NotAfter.After(before.NotAfter) })
}

func TestUsersSecretRenews(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{})
	ca := certstest.NewCA(t)
	r.apply("install", secretMode(ca))
	r.checkSecretRenews(ca, "mine", dnsName)
}

// This follows the steps in docs/install.md.
func TestChangingMode(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{})
	ca := certstest.NewCA(t)
	r.storeCertificate(ca.Issue(t, dnsName, time.Now().Add(time.Hour)), "mine")
	const quick = "shutdownDelaySeconds: 1\n"
	r.apply("install", quick)
	s := r.serve(1)
	for _, values := range []string{secretMode(ca), ""} {
		r.apply("upgrade", quick+"webhook: {enabled: false}\n"+values)
		s.roll()
		r.apply("upgrade", quick+values)
		r.expectDenial()
	}
}

func (r *release) installCertManagersCRDs() {
	r.t.Helper()
	module, err := exec.CommandContext(r.t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager").Output()
	expect.NoError(r.t, err)
	crds := filepath.Join(strings.TrimSpace(string(module)), "deploy", "crds")
	_, err = envtest.InstallCRDs(r.Config, envtest.CRDInstallOptions{ErrorIfPathMissing: true, MaxTime: 2 * time.Minute, Paths: []string{crds}})
	expect.NoError(r.t, err)
}

// cert-manager's real CRDs judge the chart's objects, but its controllers do not run.
// The test follows the objects' references as they would, and issues and injects itself.
func TestCertManagerRenews(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{})
	r.installCertManagersCRDs()
	r.apply("install", "certificates: {mode: cert-manager}")

	field := func(kind, objectName, path string) string {
		return r.kubectl("get", kind, objectName, "--namespace", name, "--output", "jsonpath={"+path+"}")
	}
	injected := field("validatingwebhookconfiguration", name, `.metadata.annotations.cert-manager\.io/inject-ca-from`)
	certificate, ok := strings.CutPrefix(injected, name+"/")
	if !ok {
		t.Fatalf("the CA is injected from %q", injected)
	}
	caSecret := field("issuer", field("certificate", certificate, ".spec.issuerRef.name"), ".spec.ca.secretName")
	rootIssuer := r.kubectl("get", "certificates", "--namespace", name, "--output",
		fmt.Sprintf(`jsonpath={.items[?(@.spec.secretName==%q)].spec.issuerRef.name}`, caSecret))
	expect.Contains(t, field("issuer", rootIssuer, ".spec"), "selfSigned")

	ca := certstest.NewCA(t)
	var config admissionv1.ValidatingWebhookConfiguration
	r.get(name, &config)
	for i := range config.Webhooks {
		config.Webhooks[i].ClientConfig.CABundle = ca.CertPEM
	}
	expect.NoError(t, r.Client.Update(t.Context(), &config))
	r.checkSecretRenews(ca, field("certificate", certificate, ".spec.secretName"), field("certificate", certificate, ".spec.dnsNames[0]"))
}

// The API server is set up as docs/install.md describes.
func TestAPIServersClientCertificate(t *testing.T) {
	ca, dir := certstest.NewCA(t), t.TempDir()
	caller := ca.Issue(t, "kube-apiserver", time.Now().Add(time.Hour))
	kubeconfig, admission := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "admission.yaml")
	encode := base64.StdEncoding.EncodeToString
	writeFile(t, kubeconfig, fmt.Appendf(nil, `
apiVersion: v1
kind: Config
users:
  - name: vmcp-guard.vmcp-guard.svc
    user: &user {client-certificate-data: %s, client-key-data: %s}
  - name: vmcp-guard.vmcp-guard.svc:8443
    user: *user
`, encode(caller.CertPEM), encode(caller.KeyPEM)), 0o600)
	writeFile(t, admission, fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ValidatingAdmissionWebhook
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: WebhookAdmissionConfiguration
      kubeConfigFile: %s
`, kubeconfig), 0o600)
	r := newRunnableRelease(t, cluster.Options{APIServerFlags: map[string]string{"admission-control-config-file": admission}})
	values := func(caller string) string {
		return fmt.Sprintf("{secretNamespaces: [default], shutdownDelaySeconds: 1, clientAuth: {caBundle: %q, names: [%s]}}", ca.CertPEM, caller)
	}

	expect.Contains(t, r.apply("install", values("kube-apiserver")), "only holders of a certificate from clientAuth.caBundle for kube-apiserver.")
	s := r.serve(1)
	r.expectDenial()
	for range 5 {
		expect.NoError(t, s.pods[0].ready())
	}
	if strings.Count(s.pods[0].logs(), "handshake error") > 1 {
		t.Error("the readiness probe fills the log with failed handshakes")
	}

	r.apply("upgrade", values("someone-else"))
	s.roll()
	expect.Contains(t, fmt.Sprint(r.denies()), "failed calling webhook")
	expect.Eventually(t, func() error { return expect.Missing(s.pods[0].logs(), "which is not an allowed caller") })
}
