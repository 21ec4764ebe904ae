package main

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"vmcp-guard.dev/vmcp-guard/certs"
)

type tlsOptions struct {
	certDir      string
	caSecret     string
	selfManaged  certs.Options
	clientCAFile string
	clientNames  []string
}

func (o *tlsOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.certDir, "cert-dir", "", "directory that holds tls.crt and tls.key, which are reloaded when they change")
	flags.StringVar(&o.caSecret, "ca-secret", "", "instead of --cert-dir, keep a CA in this Secret (NAMESPACE/NAME) and issue certificates from it")
	flags.StringVar(&o.selfManaged.WebhookConfiguration, "webhook-configuration", "", "with --ca-secret, the ValidatingWebhookConfiguration whose caBundle to write")
	flags.StringSliceVar(&o.selfManaged.DNSNames, "dns-name", nil, "with --ca-secret, a name by which the API server calls; repeatable")
	flags.DurationVar(&o.selfManaged.CADuration, "ca-duration", 365*24*time.Hour, "with --ca-secret, the life of the CA")
	flags.DurationVar(&o.selfManaged.Duration, "cert-duration", 7*24*time.Hour, "with --ca-secret, the life of a certificate")
	flags.StringVar(&o.clientCAFile, "client-ca-file", "", "refuse callers that have no certificate from a CA in this file")
	flags.StringArrayVar(&o.clientNames, "client-name", nil, "with --client-ca-file, a common name that callers may have; repeatable (default any)")
}

func (o *tlsOptions) validate() error {
	switch {
	case (o.certDir == "") == (o.caSecret == ""):
		return errors.New("give either --cert-dir or --ca-secret")
	case len(o.clientNames) > 0 && o.clientCAFile == "":
		return errors.New("--client-name needs --client-ca-file")
	}
	return nil
}

// apply sets up server's TLS, and returns the provider of its certificate for runCertificates.
func (o *tlsOptions) apply(config *rest.Config, server *ctrlwebhook.Options) (certs.Provider, error) {
	if o.clientCAFile != "" {
		verify, err := certs.VerifyCallers(o.clientCAFile, o.clientNames)
		if err != nil {
			return nil, err
		}
		server.TLSOpts = append(server.TLSOpts, verify)
	}
	provider, err := o.provider(config)
	if err != nil {
		return nil, err
	}
	server.TLSOpts = append(server.TLSOpts, func(c *tls.Config) { c.GetCertificate = provider.GetCertificate })
	return provider, nil
}

func (o *tlsOptions) provider(config *rest.Config) (certs.Provider, error) {
	if o.certDir != "" {
		return certs.FromDirectory(o.certDir)
	}
	options := o.selfManaged
	options.Secret.Namespace, options.Secret.Name, _ = strings.Cut(o.caSecret, "/")
	return certs.SelfManaged(config, options)
}

// runCertificates has mgr keep provider current, and be ready only while it serves a valid certificate.
func runCertificates(mgr manager.Manager, provider certs.Provider) error {
	// The check dials the server with no client certificate, which the server
	// may log as a failure, so it runs only until it has passed once.
	started := mgr.GetWebhookServer().StartedChecker()
	var listening atomic.Bool
	ready := func(r *http.Request) error {
		if err := certs.Ready(provider); err != nil || listening.Load() {
			return err
		}
		err := started(r)
		listening.Store(err == nil)
		return err
	}
	return errors.Join(
		mgr.Add(provider),
		addReadyCheck(mgr, "tls", ready),
		ctrlmetrics.Registry.Register(certs.ExpiryCollector(provider)),
	)
}
