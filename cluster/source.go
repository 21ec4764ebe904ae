package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// These bound how many whole objects are in memory at once. A vMCP or a
// definition takes many times its size until it has been shrunk.
const (
	pageSize            = 250
	pageSizeOfWorkflows = 25
)

// A resourceClient is a typed, dynamic or metadata client of one resource.
type resourceClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// A selector picks objects by their labels and fields. The zero value picks all.
type selector struct{ labels, fields string }

// A source is the objects of one resource that a selector picks.
type source struct {
	pageSize int64
	list     func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch    func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func sourceOf[List runtime.Object](client resourceClient[List], picked selector) source {
	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector = picked.labels
		options.FieldSelector = picked.fields
		return options
	}
	return source{
		pageSize: pageSize,
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, narrow(options))
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, narrow(options))
		},
	}
}

// each visits the objects a page at a time, and returns the version of the list.
// It always asks for the latest, since an API server ignores the limit when it
// may answer from its cache.
func (s source) each(ctx context.Context, visit func(runtime.Object) error) (resourceVersion string, err error) {
	options := metav1.ListOptions{Limit: s.pageSize}
	for {
		page, err := s.list(ctx, options)
		if err != nil {
			return "", err
		}
		if err := meta.EachListItem(page, visit); err != nil {
			return "", err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		options.Continue = position.GetContinue()
		if options.Continue == "" {
			return position.GetResourceVersion(), nil
		}
	}
}
