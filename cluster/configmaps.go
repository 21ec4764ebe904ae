package cluster

import (
	"context"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	// configMapAge is how long a value that was read answers for its ConfigMap.
	configMapAge = time.Second
	// The cache holds no more values than this, and none that is larger.
	maxCachedValues     = 64
	maxCachedValueBytes = 128 << 10
)

// ConfigMaps reads the keys that hold policies, one ConfigMap at a time. It never
// lists or watches. It is safe for concurrent use.
type ConfigMaps struct {
	reader  *Reader
	timeout time.Duration
	recent  *lru.Cache[string, configMapValue]
	reads   singleflight.Group
}

type configMapValue struct {
	text string
	// asked is when the request for it began.
	asked time.Time
}

// NewConfigMaps makes no request. It gives up on each read after timeout.
func NewConfigMaps(reader *Reader, timeout time.Duration) *ConfigMaps {
	recent, _ := lru.New[string, configMapValue](maxCachedValues) // It fails only for a size that is not positive.
	return &ConfigMaps{reader: reader, timeout: timeout, recent: recent}
}

// ConfigMapValue implements engine.ConfigMapReader. It remembers no failure, since
// a ConfigMap is often applied a moment before its vMCP.
func (c *ConfigMaps) ConfigMapValue(ctx context.Context, namespace string, ref toolhive.KeyRef, since time.Time) (string, error) {
	key := fmt.Sprintf("%q %q %q", namespace, ref.Name, ref.Key)
	if value, known := c.recent.Get(key); known && time.Since(value.asked) < configMapAge && !value.asked.Before(since) {
		return value.text, nil
	}
	for {
		shared := c.reads.DoChan(key, func() (any, error) {
			value, err := c.read(context.WithoutCancel(ctx), namespace, ref)
			if err == nil && len(value.text) <= maxCachedValueBytes {
				c.recent.Add(key, value)
			} else {
				c.recent.Remove(key)
			}
			return value, err
		})
		select {
		case <-ctx.Done():
			return "", unreadableError{ctx.Err()}
		case outcome := <-shared:
			// A read that began too early may have missed a write, so we go again.
			if value, _ := outcome.Val.(configMapValue); !value.asked.Before(since) {
				return value.text, outcome.Err
			}
		}
	}
}

// read uses the budget of rereads, since any tenant can cause it. Like the operator, it ignores binaryData.
func (c *ConfigMaps) read(ctx context.Context, namespace string, ref toolhive.KeyRef) (configMapValue, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	value := configMapValue{asked: time.Now()}
	config, err := c.reader.rereading.core.ConfigMaps(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return value, errNotFound
	case apierrors.IsForbidden(err):
		return value, errForbidden
	case err != nil:
		return value, unreadableError{err}
	}
	data, err := lookUp(config.Data, ref.Key)
	value.text = string(data)
	return value, err
}
