package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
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
	reader *Reader
	recent *lru.Cache[string, configMapValue]
	reads  sharedReads[string]
}

type configMapValue struct {
	text string
	// asked is when the request for it began.
	asked time.Time
}

// NewConfigMaps makes no request. It gives up on each read after timeout.
func NewConfigMaps(reader *Reader, timeout time.Duration) *ConfigMaps {
	recent, _ := lru.New[string, configMapValue](maxCachedValues) // It fails only for a size that is not positive.
	return &ConfigMaps{reader: reader, recent: recent, reads: sharedReads[string]{timeout: timeout}}
}

// ConfigMapValue implements engine.ConfigMapReader. It remembers no failure, since
// a ConfigMap is often applied a moment before its vMCP.
func (c *ConfigMaps) ConfigMapValue(ctx context.Context, namespace string, ref toolhive.KeyRef, since time.Time) (string, error) {
	key := fmt.Sprintf("%q %q %q", namespace, ref.Name, ref.Key)
	if value, known := c.recent.Get(key); known && time.Since(value.asked) < configMapAge && !value.asked.Before(since) {
		return value.text, nil
	}
	text, err := c.reads.since(ctx, since, key, func(ctx context.Context) (string, error) {
		asked := time.Now()
		text, err := c.read(ctx, namespace, ref)
		if err == nil && len(text) <= maxCachedValueBytes {
			c.recent.Add(key, configMapValue{text, asked})
		} else {
			c.recent.Remove(key)
		}
		return text, err
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return "", unreadableError{ctx.Err()}
	}
	return text, err
}

// read uses the budget of rereads, since any tenant can cause it. Like the operator, it ignores binaryData.
func (c *ConfigMaps) read(ctx context.Context, namespace string, ref toolhive.KeyRef) (string, error) {
	config, err := c.reader.rereading.core.ConfigMaps(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return "", forUsers(err)
	}
	data, err := lookUp(config.Data, ref.Key)
	return string(data), err
}
