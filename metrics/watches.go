package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"vmcp-guard.dev/vmcp-guard/cluster"
)

// RegisterWatches adds the metrics that show whether a replica is behind the API server.
func RegisterWatches(watcher *cluster.Watcher) error {
	labels := []string{"resource", "label_selector", "field_selector"}
	current := prometheus.NewDesc("watches_current", "1 while every watch is connected and has caught up.", nil, nil)
	version := prometheus.NewDesc("watch_resource_version", "The resource version that a watch has reached.", labels, nil)
	objects := prometheus.NewDesc("watch_objects", "Objects that a watch holds.", labels, nil)

	return registerer.Register(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		isCurrent := 0.0
		if watcher.Current() {
			isCurrent = 1
		}
		out <- prometheus.MustNewConstMetric(current, prometheus.GaugeValue, isCurrent)
		for _, p := range watcher.Progress() {
			values := []string{p.Resource.Resource + "." + p.Resource.Version + "." + p.Resource.Group, p.LabelSelector, p.FieldSelector}
			out <- prometheus.MustNewConstMetric(version, prometheus.GaugeValue, float64(p.ResourceVersion), values...)
			out <- prometheus.MustNewConstMetric(objects, prometheus.GaugeValue, float64(p.Objects), values...)
		}
	}))
}
