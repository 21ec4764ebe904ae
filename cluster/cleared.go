package cluster

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	// maxCleared bounds the addresses in the ConfigMap.
	maxCleared = 1000
	// clearedWriteTimeout bounds one write of it.
	clearedWriteTimeout = 10 * time.Second
)

// clearedAddresses are the addresses that some replica has confirmed to belong to no pod. They are
// stored as the keys of a ConfigMap. So a new replica trusts them too, even while a stuck pod with no
// reported address keeps it from clearing any itself. A nil *clearedAddresses holds none.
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
	keep := typed(func(whole *corev1.ConfigMap) *corev1.ConfigMap { return whole })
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
