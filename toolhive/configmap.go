package toolhive

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KindConfigMap is not among Resources: no ConfigMap is ever listed or watched.
const KindConfigMap Kind = "ConfigMap"

// A ConfigMap is one that a file defines, and that may hold policies. Those of a cluster are read one at a time.
type ConfigMap struct {
	metav1.ObjectMeta
	written

	Data map[string]string
}

// NewConfigMap returns a ConfigMap that can be put in a store.
func NewConfigMap(namespace, name string, data map[string]string) *ConfigMap {
	c := &ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data}
	c.manifest = Manifest{Kind: KindConfigMap, APIVersion: "v1"}
	return c
}

func (c *ConfigMap) parts() (spec, status any) { return &c.Data, &Unread{} }
