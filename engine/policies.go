package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

// policies returns those of each configuration that has any. It reads each ConfigMap
// once, in the vMCP's own namespace, so both sides of a change see the same text.
func (e *Engine) policies(ctx context.Context, configs []*resolve.Config, since time.Time) map[*resolve.Config]*authz.Policies {
	values := map[configMapKey]*authz.ConfigMapValue{}
	valueOf := map[*resolve.Config]*authz.ConfigMapValue{}
	var reads errgroup.Group
	reads.SetLimit(concurrentConfigMapReads)
	for _, config := range configs {
		ref := authz.ConfigMapOf(config.VMCP)
		if ref == nil {
			continue
		}
		valueOf[config] = valueInFiles(config.Namespace, *ref)
		if valueOf[config] != nil || e.ConfigMaps == nil {
			continue
		}
		key := configMapKey{config.Namespace.Name, *ref}
		if values[key] == nil {
			value := &authz.ConfigMapValue{}
			values[key] = value
			reads.Go(func() error {
				value.Text, value.Err = e.ConfigMaps.ConfigMapValue(ctx, key.namespace, key.KeyRef, since)
				return nil
			})
		}
		valueOf[config] = values[key]
	}
	_ = reads.Wait() // Each value holds its own error.

	policies := map[*resolve.Config]*authz.Policies{}
	for _, config := range configs {
		value := authz.ConfigMapValue{Err: errNotRead}
		if read := valueOf[config]; read != nil {
			value = *read
		}
		if p := authz.Of(config, value); p != nil {
			policies[config] = p
		}
	}
	return policies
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

// mayEscapeRestrictions reports whether a change may take a tool out from under a policy or a rate limit.
func (c comparison) mayEscapeRestrictions() bool {
	v := c.after.VMCP
	return v != nil && c.before != nil && (c.afterPolicies != nil || v.Spec.Config.RateLimiting != nil) && mayRename(c.before, c.after)
}

func mayRename(before, after *resolve.Config) bool {
	sameBackend := func(a, b resolve.Backend) bool { return a.Name == b.Name && a.ToolConfig == b.ToolConfig }
	return !sameNaming(before, after) || !slices.Equal(before.PriorityOrder, after.PriorityOrder) ||
		!slices.EqualFunc(before.Composites, after.Composites, sameName) ||
		!slices.EqualFunc(before.Backends, after.Backends, sameBackend) ||
		!slices.EqualFunc(before.Entries, after.Entries, sameOverriddenNames)
}

func sameOverriddenNames(a, b resolve.ToolsEntry) bool {
	sameNewName := func(x, y resolve.PlacedOverride) bool { return x.Name == y.Name }
	return a.Workload == b.Workload && maps.EqualFunc(a.Overrides, b.Overrides, sameNewName)
}
