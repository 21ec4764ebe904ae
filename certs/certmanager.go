package certs

// This is the only file that imports cert-manager, which promises no stable Go API.

import (
	cmtls "github.com/cert-manager/cert-manager/pkg/server/tls"
	"github.com/cert-manager/cert-manager/pkg/server/tls/authority"
	"k8s.io/client-go/rest"
)

// newIssuer keeps a CA in the Secret, and in memory a certificate that it signed.
// It replaces each two thirds into its life, whether or not anyone trusts the new CA.
func newIssuer(config *rest.Config, options Options) Provider {
	return &cmtls.DynamicSource{
		DNSNames: options.DNSNames,
		Authority: &authority.DynamicAuthority{
			RESTConfig:      config,
			SecretNamespace: options.Secret.Namespace,
			SecretName:      options.Secret.Name,
			CommonName:      "vmcp-guard-ca",
			CADuration:      options.CADuration,
			LeafDuration:    options.Duration,
		},
	}
}
