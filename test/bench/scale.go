package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

// scale grows one dimension at a time. It posts reviews straight to the
// webhook, because the API server's own cost would hide a steep curve.
func scale(ctx context.Context, l *lab) ([]figure, error) {
	sizes := []struct {
		name string
		shape
	}{
		{"base", shape{10, 30, 10, 5}},
		{"backends", shape{100, 30, 10, 5}},
		{"tools", shape{10, 300, 10, 5}},
		{"composites", shape{10, 30, 100, 5}},
		{"steps", shape{10, 30, 10, 50}},
	}
	backends := map[string][]backend{}
	for _, size := range sizes {
		backends[size.name] = l.backends(size.shape)
		if _, err := l.populate(ctx, size.name, guarded, backends[size.name], 0); err != nil {
			return nil, err
		}
	}
	w, err := l.startGuard(ctx, 0)
	if err != nil {
		return nil, err
	}

	var figures []figure
	for _, sound := range []bool{true, false} {
		verdict := map[bool]string{true: "admitted", false: "denied with suggestions"}[sound]
		// In rounds, so that a slow spell of the machine falls on every size.
		const rounds = 5
		costs := make([]cost, len(sizes))
		for range rounds {
			for i, size := range sizes {
				reviews := l.reviews(l.share(10*rounds)+1, size.name, size.shape, backends[size.name], sound)
				if err := costs[i].add(ctx, w, reviews, sound); err != nil {
					return figures, fmt.Errorf("%s, %s: %w", size.name, verdict, err)
				}
			}
		}
		for i, size := range sizes[1:] {
			got, base := costs[i+1], costs[0]
			figures = append(figures,
				compare(fmt.Sprintf("Ten times the %s, %s: median in the webhook", size.name, verdict), median(got.times), median(base.times), 12),
				compare("The same: allocated for each review", got.memory(), base.memory(), 12))
		}
	}
	return figures, nil
}

func (g generator) reviews(count int, namespace string, s shape, backends []backend, sound bool) [][]byte {
	reviews := make([][]byte, count)
	for i := range reviews {
		c := g.config(s, backends)
		if !sound {
			c = g.mistype(c)
		}
		reviews[i] = review(namespace, c.manifest("server"))
	}
	return reviews
}

func review(namespace string, object json.RawMessage) []byte {
	return marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID:       "bench",
			Kind:      metav1.GroupVersionKind{Group: cluster.Group, Version: "v1beta1", Kind: "VirtualMCPServer"},
			Resource:  metav1.GroupVersionResource{Group: cluster.Group, Version: "v1beta1", Resource: "virtualmcpservers"},
			Namespace: namespace,
			Name:      "server",
			Operation: admissionv1.Create,
			Object:    runtime.RawExtension{Raw: object},
		},
	})
}

type cost struct {
	times     []time.Duration
	allocated byteCount
}

func (c *cost) memory() byteCount { return c.allocated / byteCount(len(c.times)) }

// denialPause keeps denials below the rate at which the webhook may read a namespace again.
// Without it, every size takes the time that the rate limit allows.
const denialPause = 200 * time.Millisecond

// add leaves out the first review, which may list the backends.
func (c *cost) add(ctx context.Context, w *cluster.Webhook, reviews [][]byte, sound bool) error {
	client, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: w.CABundle}})
	if err != nil {
		return err
	}
	var (
		times     []time.Duration
		allocated [3]float64
	)
	// The second batch is empty: it measures what reading the metrics allocates.
	for i, batch := range [][][]byte{reviews[:1], nil, reviews[1:]} {
		for _, body := range batch {
			if !sound {
				time.Sleep(denialPause)
			}
			r, err := send(ctx, client, http.MethodPost, w.URL, body)
			if err != nil {
				return err
			}
			if !isRight(r.body, sound) {
				return fmt.Errorf("unexpected verdict: %.2000s", r.body)
			}
			times = append(times, r.took)
		}
		if allocated[i], err = w.Counter(ctx, "go_memstats_alloc_bytes_total"); err != nil {
			return err
		}
	}
	c.times = append(c.times, times[1:]...)
	c.allocated += byteCount(allocated[2] - allocated[1] - (allocated[1] - allocated[0]))
	return nil
}

func isRight(body []byte, sound bool) bool {
	var answer admissionv1.AdmissionReview
	if json.Unmarshal(body, &answer) != nil || answer.Response == nil {
		return false
	}
	r := answer.Response
	if sound {
		return r.Allowed && len(unexpected(r.Warnings)) == 0
	}
	return r.Result != nil && slices.Equal(cluster.Rules(r.Result.Message), []string{"step-unresolved"})
}
