package cluster

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Progress says how far one watch has got. The Store has all that it has delivered.
type Progress struct {
	Resource                     schema.GroupVersionResource
	LabelSelector, FieldSelector string
	ResourceVersion              uint64
	Objects                      int
}

// Progress returns that of each watch that is allowed to run, and nothing until Synced.
func (w *Watcher) Progress() []Progress {
	if !isClosed(w.synced) {
		return nil
	}
	all := []Progress{w.operatorsFound.progress(appsv1.SchemeGroupVersion.WithResource("deployments"), selector{labels: operatorLabel})}
	for kind, watch := range w.kinds {
		if watch.forbidden() {
			continue
		}
		// The CRD comes first, since a change to it can start the other watch.
		if watch.definition != nil {
			all = append(all, watch.definition.progress(crds, selector{fields: "metadata.name=" + crdName(watch.resource)}))
		}
		if resource, served := w.Served(kind); served {
			all = append(all, watch.objects.progress(resource, selectorOf(watch.resource)))
		}
	}
	return all
}

func (m *mirror[T]) progress(resource schema.GroupVersionResource, picked selector) Progress {
	p := Progress{Resource: resource, LabelSelector: picked.labels, FieldSelector: picked.fields}
	m.mu.Lock()
	p.ResourceVersion = m.resourceVersion
	m.mu.Unlock()
	m.objectsMu.RLock()
	p.Objects = len(m.objects)
	m.objectsMu.RUnlock()
	return p
}

// UpdateResourceVersion implements cache.ResourceVersionUpdater.
func (m *mirror[T]) UpdateResourceVersion(resourceVersion string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.resourceVersion, _ = strconv.ParseUint(resourceVersion, 10, 64) // It is empty for a kind that is no longer served.
}
