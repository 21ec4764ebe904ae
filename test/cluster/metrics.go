package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics are a process's series, by the name of their metric.
type Metrics map[string][]Series

// A Series is one counter or gauge, or the count of one histogram.
type Series struct {
	Labels map[string]string
	Value  float64
}

// Scrape reads the metrics at a URL that has no path.
func Scrape(ctx context.Context, metricsURL string) (Metrics, error) {
	text, err := Get(ctx, metricsURL+"/metrics")
	if err != nil {
		return nil, err
	}
	return parseMetrics(text)
}

// APIServerMetrics reads one metric of the API server's own.
func (c *Cluster) APIServerMetrics(ctx context.Context, name string) (Metrics, error) {
	text, err := c.raw.Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	// There are tens of thousands of lines, too many to parse at each call.
	var wanted strings.Builder
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, name) {
			wanted.WriteString(line)
		}
	}
	return parseMetrics(wanted.String())
}

func parseMetrics(text string) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	metrics := Metrics{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			// All but one of these are zero.
			value := m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetUntyped().GetValue() + float64(m.GetHistogram().GetSampleCount())
			series := Series{Labels: map[string]string{}, Value: value}
			for _, label := range m.GetLabel() {
				series.Labels[label.GetName()] = label.GetValue()
			}
			metrics[name] = append(metrics[name], series)
		}
	}
	return metrics, nil
}

// Sum adds up the series of a metric that have all of these labels, which may be nil.
func (m Metrics) Sum(name string, labels map[string]string) float64 {
	var sum float64
	for _, series := range m[name] {
		if series.has(labels) {
			sum += series.Value
		}
	}
	return sum
}

func (s Series) has(labels map[string]string) bool {
	for name, value := range labels {
		if s.Labels[name] != value {
			return false
		}
	}
	return true
}

// WatchesCurrent reports whether a webhook is in touch with the API server.
func (m Metrics) WatchesCurrent() bool { return m.Sum("vmcp_guard_watches_current", nil) == 1 }

// Writes is the API server's own count of writes to ToolHive objects and
// Events, those that changed nothing included.
func (c *Cluster) Writes(ctx context.Context) (float64, error) {
	const requests = "apiserver_request_total"
	metrics, err := c.APIServerMetrics(ctx, requests)
	if err != nil {
		return 0, err
	}
	var writes float64
	for _, series := range metrics[requests] {
		ours := series.Labels["group"] == Group || series.Labels["resource"] == "events"
		if ours && !slices.Contains([]string{"GET", "LIST", "WATCH"}, series.Labels["verb"]) {
			writes += series.Value
		}
	}
	return writes, nil
}

// Counter is the sum of every series of one of the webhook's counters.
func (w *Webhook) Counter(ctx context.Context, name string) (float64, error) {
	metrics, err := Scrape(ctx, w.MetricsURL)
	if err != nil {
		return 0, err
	}
	if metrics[name] == nil {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	return metrics.Sum(name, nil), nil
}
