package certs

import "github.com/prometheus/client_golang/prometheus"

var expiryDesc = prometheus.NewDesc("vmcp_guard_certificate_expiry_timestamp_seconds",
	"When the serving certificate in use expires, in seconds since the Unix epoch.", nil, nil)

// ExpiryCollector reports when provider's certificate expires. It reports nothing
// until there is one, because a zero would set off an expiry alert at every start.
func ExpiryCollector(provider Provider) prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		if expiry, err := expiresAt(provider); err == nil {
			metrics <- prometheus.MustNewConstMetric(expiryDesc, prometheus.GaugeValue, float64(expiry.Unix()))
		}
	})
}
