// Package certs supplies the webhook's serving certificate and checks its callers'.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

var errNoCertificate = errors.New("there is no serving certificate yet")

// A Provider keeps a serving certificate current for as long as Start runs.
// Every replica runs its own, so NeedLeaderElection is false.
type Provider interface {
	Start(ctx context.Context) error
	NeedLeaderElection() bool
	// GetCertificate returns the certificate in use. Its argument may be nil.
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// FromDirectory serves dir's tls.crt and tls.key, and reloads them when they change.
func FromDirectory(dir string) (Provider, error) {
	watcher, err := certwatcher.New(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return nil, fmt.Errorf("reading the serving certificate in %s: %w", dir, err)
	}
	return watcher, nil
}

// Ready reports why provider has no certificate that a caller could accept now.
func Ready(provider Provider) error {
	expiry, err := expiresAt(provider)
	if err != nil {
		return err
	}
	if time.Now().After(expiry) {
		return fmt.Errorf("the serving certificate expired at %s", expiry.Format(time.RFC3339))
	}
	return nil
}

func expiresAt(provider Provider) (time.Time, error) {
	cert, err := provider.GetCertificate(nil)
	if err != nil {
		return time.Time{}, err
	}
	return cert.Leaf.NotAfter, nil
}
