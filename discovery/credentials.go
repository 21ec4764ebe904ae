package discovery

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A Vault reads the keys that backends refer to. Its errors are clauses that
// follow the object's name, such as "does not exist", and hold no value.
type Vault interface {
	Secret(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error)
	ConfigMap(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error)
}

// credentials are read anew for each listing, so a rotated Secret is picked up.
type credentials struct {
	header http.Header
	roots  *x509.CertPool
}

// sum tells credentials apart without keeping them.
func (c credentials) sum() (sum [sha256.Size]byte) {
	hash := sha256.New()
	_ = c.header.Write(hash) // in the order of their names
	return [sha256.Size]byte(hash.Sum(nil))
}

func (l *Client) credentials(ctx context.Context, b *resolve.Backend) (credentials, *Failure) {
	c := credentials{header: http.Header{}}
	for _, h := range b.Endpoint.Headers {
		if h.Secret.Name != "" {
			value, failure := l.read(ctx, b, "Secret", h.Secret, Vault.Secret)
			if failure != nil {
				return c, failure
			}
			h.Value = string(value)
		}
		if !httpguts.ValidHeaderFieldName(h.Name) || !httpguts.ValidHeaderFieldValue(h.Value) {
			return c, pending(fmt.Sprintf("its header %s is not valid HTTP (a value may not end in a line break)", text.Quote(h.Name)))
		}
		c.header.Set(h.Name, h.Value)
	}
	if ref := b.Endpoint.CABundle; ref.Name != "" {
		bundle, failure := l.read(ctx, b, "ConfigMap", ref, Vault.ConfigMap)
		if failure != nil {
			return c, failure
		}
		if c.roots, _ = x509.SystemCertPool(); c.roots == nil {
			c.roots = x509.NewCertPool()
		}
		if !c.roots.AppendCertsFromPEM(bundle) {
			return c, pending(fmt.Sprintf("its ConfigMap %s holds no PEM certificate", text.Quote(ref.Name)))
		}
	}
	return c, nil
}

func (l *Client) read(ctx context.Context, b *resolve.Backend, kind string, ref toolhive.KeyRef,
	get func(Vault, context.Context, string, toolhive.KeyRef) ([]byte, error),
) ([]byte, *Failure) {
	if l.Vault == nil {
		return nil, pending(fmt.Sprintf("its %s %s is in a cluster", kind, text.Quote(ref.Name)))
	}
	value, err := get(l.Vault, ctx, b.Namespace, ref)
	if err != nil {
		return nil, pending(fmt.Sprintf("its %s %s %v", kind, text.Quote(ref.Name), err))
	}
	return value, nil
}
