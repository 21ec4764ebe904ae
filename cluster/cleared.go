package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	// maxCleared bounds the addresses in the ConfigMap.
	maxCleared = 1000
	// clearedWriteTimeout bounds one write of it.
	clearedWriteTimeout = 10 * time.Second
)

// clearedAddresses are those that some replica has found to be no pod's. They are the keys of a
// ConfigMap, so a pod that gets stuck later takes nothing from a replica that starts later still.
// Nil holds none.
type clearedAddresses struct {
	source source
	stored *mirror[*corev1.ConfigMap]
	// patch applies a merge patch to the ConfigMap.
	patch func(context.Context, []byte) error
	log   logr.Logger
}

// ShareCleared has the replicas keep the addresses that they clear in a ConfigMap, which must exist. Call it before Start.
func (c *Callers) ShareCleared(reader *Reader, namespace, name string, log logr.Logger) {
	configMaps := reader.core.ConfigMaps(namespace)
	c.cleared = newClearedAddresses(sourceOf(configMaps, selector{fields: "metadata.name=" + name}), func(ctx context.Context, patch []byte) error {
		_, err := configMaps.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	c.cleared.log = log
}

func newClearedAddresses(from source, patch func(context.Context, []byte) error) *clearedAddresses {
	keep := func(obj runtime.Object) (*corev1.ConfigMap, error) {
		configMap, ok := obj.(*corev1.ConfigMap)
		if !ok {
			return nil, fmt.Errorf("unexpected %T among ConfigMaps", obj)
		}
		return configMap, nil
	}
	return &clearedAddresses{source: from, stored: newMirror(keep, func(_, _ *corev1.ConfigMap) {}), patch: patch}
}

// keyOfAddress replaces the colons of an IPv6 address, which a key may not have.
func keyOfAddress(address netip.Addr) string { return strings.ReplaceAll(address.String(), ":", "_") }

func (a *clearedAddresses) data() (data map[string]string) {
	if a != nil {
		a.stored.each(func(_ cache.ObjectName, configMap *corev1.ConfigMap) { data = configMap.Data })
	}
	return data
}

func (a *clearedAddresses) has(address netip.Addr) bool {
	data := a.data()
	return len(data) > 0 && data[keyOfAddress(address)] != ""
}

// add stores an address, with the time. It does not wait for the write.
func (a *clearedAddresses) add(address netip.Addr) {
	if a != nil && len(a.data()) < maxCleared {
		go a.write(address, new(time.Now().UTC().Format(time.RFC3339)))
	}
}

// remove does not wait for the write.
func (a *clearedAddresses) remove(address netip.Addr) {
	if a.has(address) {
		go a.write(address, nil)
	}
}

// write removes the address if value is nil.
func (a *clearedAddresses) write(address netip.Addr, value *string) {
	ctx, cancel := context.WithTimeout(context.Background(), clearedWriteTimeout)
	defer cancel()
	patch, _ := json.Marshal(struct { // Strings always encode.
		Data map[string]*string `json:"data"`
	}{map[string]*string{keyOfAddress(address): value}})
	if err := a.patch(ctx, patch); err != nil {
		a.log.Error(err, "Could not update the ConfigMap of cleared addresses", "address", address.String())
	}
}
