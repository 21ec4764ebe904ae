package cluster

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// These errors reach users, after the object's name.
var (
	errNotFound  = errors.New("does not exist")
	errForbidden = errors.New("may not be read")
	errNoSecrets = errors.New("is not read, as the administrator has not listed this namespace in --secret-namespaces")
)

// An unreadableError keeps the API server's own words from users, and for the log.
type unreadableError struct{ cause error }

func (unreadableError) Error() string   { return "could not be read" }
func (e unreadableError) Unwrap() error { return e.cause }

// forUsers puts the error of a request for one object into our own words.
func forUsers(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return errNotFound
	case apierrors.IsForbidden(err):
		return errForbidden
	default:
		return unreadableError{err}
	}
}

func get[T any](ctx context.Context, r *Reader, resource schema.GroupVersionResource, namespace, name string) (*T, error) {
	u, err := r.dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, forUsers(err)
	}
	obj := new(T)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, obj) != nil {
		return nil, unreadableError{} // The converter's error may quote a value.
	}
	return obj, nil
}

func lookUp[V ~string | ~[]byte](data map[string]V, key string) ([]byte, error) {
	value, ok := data[key]
	if !ok {
		return nil, fmt.Errorf("has no key %s", text.Quote(key))
	}
	return []byte(value), nil
}

// Secret implements discovery.KeyReader.
func (r *Reader) Secret(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error) {
	if r.MaySeeSecrets != nil && !r.MaySeeSecrets(namespace) {
		return nil, errNoSecrets
	}
	secret, err := get[corev1.Secret](ctx, r, corev1.SchemeGroupVersion.WithResource("secrets"), namespace, ref.Name)
	if err != nil {
		return nil, err
	}
	return lookUp(secret.Data, ref.Key)
}

// ConfigMap implements discovery.KeyReader.
func (r *Reader) ConfigMap(ctx context.Context, namespace string, ref toolhive.KeyRef) ([]byte, error) {
	config, err := get[corev1.ConfigMap](ctx, r, corev1.SchemeGroupVersion.WithResource("configmaps"), namespace, ref.Name)
	if err != nil {
		return nil, err
	}
	if value, ok := config.BinaryData[ref.Key]; ok {
		return value, nil
	}
	return lookUp(config.Data, ref.Key)
}
