package discovery

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// A Failure is why a backend has no live tool list. Its words are all our own:
// other errors may hold a URL's secrets or a reply's body, and are never shown to users.
type Failure struct { //nolint:errname // it is a result too, kept in the cache
	// Evidence is Pending or Unreachable.
	Evidence catalog.Evidence
	Reason   string
	// Unauthorized is set if the backend answered 401.
	Unauthorized bool
	// Lasting is set if waiting will not end it.
	Lasting bool
}

func (f *Failure) Error() string { return f.Reason }

func pending(reason string) *Failure { return &Failure{Evidence: catalog.Pending, Reason: reason} }

// barred is pending for want of credentials, or of the right to dial.
func barred(reason string) *Failure {
	return &Failure{Evidence: catalog.Pending, Reason: reason, Lasting: true}
}

func unreachable(format string, args ...any) *Failure {
	return &Failure{Evidence: catalog.Unreachable, Reason: fmt.Sprintf(format, args...)}
}

var errTooSlow = unreachable("it did not answer in time")

// withCause returns an error that users see as failure, and the log as cause.
func withCause(failure *Failure, cause error) error {
	if cause == nil {
		return failure
	}
	return fmt.Errorf("%w: %w", failure, cause)
}

// classify puts an error of the network or the protocol into our words.
func classify(err error) *Failure {
	var (
		failure *Failure
		list    catalog.ListError
		status  *statusError
		rpc     *rpcError
		network net.Error
	)
	switch {
	case errors.As(err, &failure):
		return failure
	case errors.As(err, &list):
		return unreachable("its tool list %s", list)
	case errors.As(err, &status):
		return statusFailure(status.status)
	case errors.As(err, &rpc):
		return unreachable("it answered with JSON-RPC error %d", rpc.Code)
	case errors.As(err, new(*net.DNSError)):
		return unreachable("its host name does not resolve")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return unreachable("its TLS certificate has expired, is for another name, or is from an authority that spec.caBundleRef must name")
	case errors.Is(err, syscall.ECONNREFUSED):
		return unreachable("the connection was refused")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), errors.As(err, &network) && network.Timeout():
		return errTooSlow
	case isConnectionClosed(err):
		return unreachable("it closed the connection")
	case network != nil:
		return unreachable("the connection failed")
	default:
		return unreachable("its answer is not valid MCP")
	}
}

func statusFailure(status int) *Failure {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		failure := barred(fmt.Sprintf("it answered HTTP %d, so it wants credentials that vmcp-guard does not have", status))
		failure.Unauthorized = status == http.StatusUnauthorized
		return failure
	}
	return unreachable("it answered HTTP %d", status)
}

// isConnectionClosed is false for JSON that breaks off in a reply that is complete.
func isConnectionClosed(err error) bool {
	if errors.As(err, new(*jsontext.SyntacticError)) {
		return false
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
