package certs_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"vmcp-guard.dev/vmcp-guard/certs"
	"vmcp-guard.dev/vmcp-guard/certs/certstest"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// expiries returns the samples of provider's metric.
func expiries(t *testing.T, provider certs.Provider) (samples []string) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	expect.NoError(t, registry.Register(certs.ExpiryCollector(provider)))
	families, err := registry.Gather()
	expect.NoError(t, err)
	for _, family := range families {
		samples = append(samples, fmt.Sprintf("%s %.0f", family.GetName(), family.GetMetric()[0].GetGauge().GetValue()))
	}
	return samples
}

func TestFromDirectory(t *testing.T) {
	dir := t.TempDir()
	_, err := certs.FromDirectory(dir)
	expect.Contains(t, fmt.Sprint(err), "reading the serving certificate in "+dir)

	load := func(expiry time.Time) certs.Provider {
		pair := certstest.NewCA(t).Issue(t, "webhook", expiry)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), pair.CertPEM, 0o600))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), pair.KeyPEM, 0o600))
		provider, err := certs.FromDirectory(dir)
		expect.NoError(t, err)
		want := fmt.Sprint("vmcp_guard_certificate_expiry_timestamp_seconds ", expiry.Unix())
		if got := expiries(t, provider); len(got) != 1 || got[0] != want {
			t.Errorf("got %q, want %q", got, want)
		}
		return provider
	}
	expect.NoError(t, certs.Ready(load(time.Now().Add(time.Hour))))
	expect.Contains(t, fmt.Sprint(certs.Ready(load(time.Now().Add(-time.Minute)))), "the serving certificate expired at")
}

func TestVerifyCallers(t *testing.T) {
	ca, later := certstest.NewCA(t), time.Now().Add(time.Hour)
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	expect.NoError(t, os.WriteFile(caFile, []byte("not PEM"), 0o600))
	_, err := certs.VerifyCallers(caFile, nil)
	expect.Contains(t, fmt.Sprint(err), "reading the callers' CA")
	expect.NoError(t, os.WriteFile(caFile, ca.CertPEM, 0o600))

	for name, test := range map[string]struct {
		names    []string
		caller   certstest.Pair
		accepted bool
	}{
		"any name":       {nil, ca.Issue(t, "node", later), true},
		"listed name":    {[]string{"other", "apiserver"}, ca.Issue(t, "apiserver", later), true},
		"unlisted name":  {[]string{"apiserver"}, ca.Issue(t, "node", later), false},
		"another CA":     {[]string{"apiserver"}, certstest.NewCA(t).Issue(t, "apiserver", later), false},
		"expired":        {nil, ca.Issue(t, "apiserver", time.Now().Add(-time.Minute)), false},
		"no certificate": {nil, certstest.Pair{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			verify, err := certs.VerifyCallers(caFile, test.names)
			expect.NoError(t, err)
			server := httptest.NewUnstartedServer(http.NotFoundHandler())
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			server.TLS = &tls.Config{}
			verify(server.TLS)
			server.StartTLS()
			defer server.Close()

			client := server.Client()
			client.Transport.(*http.Transport).TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return &test.caller.Certificate, nil
			}
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, http.NoBody)
			expect.NoError(t, err)
			response, err := client.Do(request)
			if err == nil {
				expect.NoError(t, response.Body.Close())
			}
			if (err == nil) != test.accepted {
				t.Errorf("got error %v, want accepted=%v", err, test.accepted)
			}
		})
	}
}
