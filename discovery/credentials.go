package discovery

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A KeyReader reads the keys that backends refer to. Its errors are clauses that
// follow the object's name, such as "does not exist", and hold no value. An error
// may wrap its cause, which is only logged.
type KeyReader interface {
	Secret(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error)
	ConfigMap(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error)
}

// noCluster is the KeyReader of a Client that has none.
type noCluster struct{}

var errNoCluster = errors.New("is in a cluster")

func (noCluster) Secret(context.Context, string, toolhive.KeyRef) ([]byte, error) {
	return nil, errNoCluster
}

func (noCluster) ConfigMap(context.Context, string, toolhive.KeyRef) ([]byte, error) {
	return nil, errNoCluster
}

// A credentialsSum tells credentials apart without keeping them.
type credentialsSum [sha256.Size]byte

// credentials are read anew for each listing, so a rotated Secret is picked up.
type credentials struct {
	header http.Header
	roots  *x509.CertPool
	// sum is zero until every header has been read.
	sum credentialsSum
	// bytes is the size of all that was read.
	bytes int
}

// readCredentials returns what it has read so far along with any error.
func (c *Client) readCredentials(ctx context.Context, b *resolve.Backend) (credentials, error) {
	keys := c.Keys
	if keys == nil {
		keys = noCluster{}
	}
	creds := credentials{header: http.Header{}}
	if err := creds.readHeaders(ctx, keys, b); err != nil {
		return creds, err
	}
	err := creds.readRoots(ctx, keys, b)
	return creds, err
}

func (c *credentials) readHeaders(ctx context.Context, keys KeyReader, b *resolve.Backend) error {
	var invalid error
	sum := sha256.New()
	for _, h := range b.Endpoint.Headers {
		if h.Secret.Name != "" {
			value, err := keys.Secret(ctx, b.Namespace, h.Secret)
			if err != nil {
				return keyFailure("Secret", h.Secret, err)
			}
			h.Value = string(value)
		}
		c.bytes += len(h.Name) + len(h.Value)
		if c.bytes > maxSentHeaderBytes {
			return barred(fmt.Sprintf("its headers are over the limit of %d KiB", maxSentHeaderBytes>>10))
		}
		if !httpguts.ValidHeaderFieldName(h.Name) || !httpguts.ValidHeaderFieldValue(h.Value) {
			invalid = barred(fmt.Sprintf("its header %s is not valid HTTP (a value may not end in a line break)", text.Quote(h.Name)))
		}
		c.header.Set(h.Name, h.Value)
		_, _ = fmt.Fprintf(sum, "%q %q\n", h.Name, h.Value)
	}
	c.sum = credentialsSum(sum.Sum(nil))
	return invalid
}

func (c *credentials) readRoots(ctx context.Context, keys KeyReader, b *resolve.Backend) error {
	ref := b.Endpoint.CABundle
	if ref.Name == "" {
		return nil
	}
	bundle, err := keys.ConfigMap(ctx, b.Namespace, ref)
	if err != nil {
		return keyFailure("ConfigMap", ref, err)
	}
	c.bytes += len(bundle)
	c.roots, err = x509.SystemCertPool()
	if err != nil {
		c.roots = x509.NewCertPool()
	}
	if !c.roots.AppendCertsFromPEM(bundle) {
		return barred(fmt.Sprintf("its ConfigMap %s holds no PEM certificate", text.Quote(ref.Name)))
	}
	return nil
}

func keyFailure(kind string, ref toolhive.KeyRef, err error) error {
	return withCause(barred(fmt.Sprintf("its %s %s %v", kind, text.Quote(ref.Name), err)), errors.Unwrap(err))
}
