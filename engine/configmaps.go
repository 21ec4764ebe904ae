package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A ConfigMapReader reads the ConfigMaps that hold policies.
type ConfigMapReader interface {
	// ConfigMapValue returns one key's value as it was a moment ago, and no earlier than
	// since. An error completes the sentence "The ConfigMap ...", and is shown to users.
	ConfigMapValue(ctx context.Context, namespace string, ref toolhive.KeyRef, since time.Time) (string, error)
}

const concurrentConfigMapReads = 8

var errNotRead = errors.New("was not read")

type configMapKey struct {
	namespace string
	toolhive.KeyRef
}

// ReadConfigMaps reads the ConfigMaps that hold the policies of some configurations, as they
// were no earlier than since. It reads each once, so both sides of a change see the same text.
func (ev *Evidence) ReadConfigMaps(ctx context.Context, configs []*resolve.Config, since time.Time) (readAny bool) {
	values := map[configMapKey]*authz.ConfigMapValue{}
	var reads errgroup.Group
	reads.SetLimit(concurrentConfigMapReads)
	for _, config := range configs {
		ref := authz.ConfigMapOf(config.VMCP)
		if ref == nil || ev.engine.ConfigMaps == nil || valueInFiles(config.Namespace, *ref) != nil {
			continue
		}
		key := configMapKey{config.Namespace.Name, *ref}
		if values[key] != nil {
			continue
		}
		value := &authz.ConfigMapValue{}
		values[key] = value
		reads.Go(func() error {
			value.Text, value.Err = ev.engine.ConfigMaps.ConfigMapValue(ctx, key.namespace, key.KeyRef, since)
			return nil
		})
	}
	_ = reads.Wait() // Each value holds its own error.
	maps.Copy(ev.configMaps, values)
	return len(values) > 0
}

// configMapOf returns the value that holds a configuration's policies, in its own namespace.
func (ev *Evidence) configMapOf(config *resolve.Config) authz.ConfigMapValue {
	unread := &authz.ConfigMapValue{Err: errNotRead}
	ref := authz.ConfigMapOf(config.VMCP)
	if ref == nil {
		return *unread
	}
	return *cmp.Or(valueInFiles(config.Namespace, *ref), ev.configMaps[configMapKey{config.Namespace.Name, *ref}], unread)
}

// valueInFiles returns nil unless files have put the ConfigMap into the namespace.
func valueInFiles(ns *store.Namespace, ref toolhive.KeyRef) *authz.ConfigMapValue {
	config, ok := ns.Get(toolhive.Ref{Kind: toolhive.KindConfigMap, Name: ref.Name}).(*toolhive.ConfigMap)
	if !ok {
		return nil
	}
	value, hasKey := config.Data[ref.Key]
	if !hasKey {
		return &authz.ConfigMapValue{Err: fmt.Errorf("has no key %s", text.Quote(ref.Key))}
	}
	return &authz.ConfigMapValue{Text: value}
}
