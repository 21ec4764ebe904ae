package certs_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/certs"
	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func options() certs.Options {
	return certs.Options{
		Secret:               types.NamespacedName{Namespace: "default", Name: "ca"},
		WebhookConfiguration: "guard",
		DNSNames:             []string{"guard.default.svc"},
		CADuration:           time.Hour,
		Duration:             30 * time.Second,
	}
}

func TestSelfManagedRefusesBadOptions(t *testing.T) {
	for want, edit := range map[string]func(*certs.Options){
		"the CA's Secret needs a namespace and a name": func(o *certs.Options) { o.Secret.Namespace = "" },
		"needs the name of the webhook configuration":  func(o *certs.Options) { o.WebhookConfiguration = "" },
		"needs a DNS name":                                       func(o *certs.Options) { o.DNSNames = nil },
		"must last at least 30s, not 1s":                         func(o *certs.Options) { o.Duration = time.Second },
		"at least twice as long as a certificate (30s), not 45s": func(o *certs.Options) { o.CADuration = 45 * time.Second },
	} {
		o := options()
		edit(&o)
		_, err := certs.SelfManaged(&rest.Config{}, o)
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

// Two replicas share a CA. Whatever either serves must verify against the stored
// caBundle at every moment, through a rotation and the old CA's retirement.
func TestSelfManagedIsAlwaysTrusted(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs an API server")
	}
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c, err := cluster.Start(ctx, cluster.Options{NoCRDs: true})
	expect.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		running.Wait()
		expect.NoError(t, c.Stop())
	})

	config := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "guard"}}
	for _, name := range []string{"a.example.com", "b.example.com"} {
		// With no rules, it is never called.
		config.Webhooks = append(config.Webhooks, admissionv1.ValidatingWebhook{
			Name: name, SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "default", Name: "guard"}},
		})
	}
	expect.NoError(t, c.Client.Create(ctx, config))

	var replicas []certs.Provider
	for range 2 {
		provider, err := certs.SelfManaged(c.Config, options())
		expect.NoError(t, err)
		expect.Contains(t, fmt.Sprint(certs.Ready(provider)), "there is no serving certificate yet")
		if got := expiries(t, provider); got != nil {
			t.Errorf("with no certificate, the metric is %q", got)
		}
		running.Go(func() {
			if err := provider.Start(ctx); err != nil {
				t.Error(err)
			}
		})
		replicas = append(replicas, provider)
	}
	expect.Eventually(t, func() error { return errors.Join(certs.Ready(replicas[0]), certs.Ready(replicas[1])) })

	// trusted returns the CAs of the last webhook, if every webhook trusts every replica.
	trusted := func() (cas []*x509.Certificate, err error) {
		served := func() (all [2]*tls.Certificate) {
			for i, replica := range replicas {
				all[i], err = replica.GetCertificate(nil)
				expect.NoError(t, err)
			}
			return all
		}()
		expect.NoError(t, c.Client.Get(ctx, client.ObjectKeyFromObject(config), config))
		for _, hook := range config.Webhooks {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(hook.ClientConfig.CABundle)
			for _, cert := range served {
				if _, err := cert.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "guard.default.svc"}); err != nil {
					return nil, fmt.Errorf("%s: %w", hook.Name, err)
				}
			}
		}
		return certutil.ParseCertsPEM(config.Webhooks[1].ClientConfig.CABundle)
	}
	trustedUntil := func(count int) []*x509.Certificate {
		t.Helper()
		var cas []*x509.Certificate
		expect.Eventually(t, func() (err error) {
			cas, err = trusted()
			expect.NoError(t, err)
			if len(cas) != count {
				return fmt.Errorf("caBundle holds %d CAs, want %d", len(cas), count)
			}
			return nil
		})

		return cas
	}
	first := trustedUntil(1)[0]

	t.Log("Someone wipes one caBundle.")
	expect.NoError(t, c.Client.Patch(ctx, config, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`))))
	expect.Eventually(t, func() error { _, err := trusted(); return err })

	t.Log("Someone empties the Secret, to replace the CA.")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "ca"}}
	expect.NoError(t, c.Client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, []byte(`{"data":null}`))))
	trustedUntil(2)
	if trustedUntil(1)[0].Equal(first) {
		t.Error("the old CA outlasted the new one")
	}
}
