package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// A namespace's side says which webhook judges it. The names are equally long,
// so that namespaces named after them make equally long requests.
const (
	guarded  = "measured"
	baseline = "baseline"
)

// A lab is one row's cluster.
type lab struct {
	*cluster.Cluster
	generator
	opts    options
	version string
	servers *mcpserver.Server
	api     *http.Client
	// cleanups run when the row ends.
	cleanups []func()
}

func newLab(ctx context.Context, opts options) (*lab, error) {
	c, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	l := &lab{Cluster: c, generator: generator{rand.New(rand.NewPCG(opts.seed, 0))}, opts: opts, servers: mcpserver.Listen()}
	if err := l.connect(); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *lab) connect() (err error) {
	if l.api, err = rest.HTTPClientFor(l.Config); err != nil {
		return err
	}
	version, err := discovery.NewDiscoveryClientForConfigOrDie(l.Config).ServerVersion()
	if err != nil {
		return err
	}
	l.version = version.GitVersion
	return nil
}

func (l *lab) close() error {
	defer l.servers.Close()
	for _, cleanup := range l.cleanups {
		defer cleanup()
	}
	return l.Stop()
}

// share is the number of samples for work that is divisor times slower.
func (l *lab) share(divisor int) int { return max(l.opts.samples/divisor, 3) }

// populate creates a namespace with a group of running backends. Call it
// before the webhooks start, so that they begin with every object in view.
func (l *lab) populate(ctx context.Context, namespace, side string, backends []backend, delay time.Duration) ([]*mcpserver.Backend, error) {
	if err := l.CreateNamespace(ctx, namespace, map[string]string{"side": side}); err != nil {
		return nil, err
	}
	servers := make([]*mcpserver.Backend, len(backends))
	for i, b := range backends {
		servers[i] = l.servers.Add(namespace+"/"+b.name, mcpserver.Options{Tools: b.rawTools(), Delay: delay})
		if err := l.CreateBackend(ctx, cluster.Backend{Namespace: namespace, Name: b.name, Group: group, URL: servers[i].URL}); err != nil {
			return nil, err
		}
	}
	return servers, l.CreateGroup(ctx, namespace, group)
}

func (l *lab) create(ctx context.Context, namespace string, manifest json.RawMessage) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(manifest); err != nil {
		return err
	}
	object.SetNamespace(namespace)
	return l.Client.Create(ctx, &object)
}

// startGuard runs vmcp-guard with ten guardrails and the audit's period, and otherwise its defaults.
func (l *lab) startGuard(ctx context.Context, audit time.Duration) (*cluster.Webhook, error) {
	return l.startSide(ctx, guarded, cluster.WebhookOptions{
		Flags: slices.Concat([]string{"--audit-interval", audit.String(), "--guardrails", guardrailsFile()}, l.opts.webhookFlags),
	})
}

func (l *lab) startSide(ctx context.Context, side string, opts cluster.WebhookOptions) (*cluster.Webhook, error) {
	w, err := l.StartWebhook(ctx, opts)
	if err != nil {
		return nil, err
	}
	return w, l.Register(ctx, w, cluster.Registration{Name: side, NamespaceLabels: map[string]string{"side": side}})
}

// bothSides gives each webhook a namespace, named after its side, with the
// same backends and objects, and starts them.
func (l *lab) bothSides(ctx context.Context, backends []backend, objects ...json.RawMessage) error {
	for _, side := range []string{guarded, baseline} {
		if _, err := l.populate(ctx, side, side, backends, 0); err != nil {
			return err
		}
		for _, object := range objects {
			if err := l.create(ctx, side, object); err != nil {
				return err
			}
		}
	}
	if _, err := l.startSide(ctx, baseline, cluster.WebhookOptions{Package: "./test/bench/baseline"}); err != nil {
		return err
	}
	_, err := l.startGuard(ctx, 0)
	return err
}

// A write is a request to the API server, ready to send to any namespace.
type write struct {
	method, resource string
	body             json.RawMessage
	// warns is whether vmcp-guard should warn.
	warns bool
	// deniedFor is the rule for which it should deny, or "" if it should admit.
	deniedFor string
}

func (l *lab) newServer(s shape, backends []backend) write {
	return write{method: http.MethodPost, resource: "virtualmcpservers", body: l.config(s, backends).manifest(fmt.Sprintf("server-%08x", l.Uint32()))}
}

// dryRun times one write. The client neither encodes nor decodes, which would
// add the same to both sides and flatter the ratio.
func (l *lab) dryRun(ctx context.Context, namespace string, w write) (time.Duration, error) {
	url := fmt.Sprintf("%s/apis/%s/namespaces/%s/%s?dryRun=All", strings.TrimSuffix(l.Config.Host, "/"), cluster.APIVersion, namespace, w.resource)
	r, err := send(ctx, l.api, w.method, url, w.body)
	if namespace != baseline && w.deniedFor != "" {
		if !bytes.Contains(r.body, []byte(w.deniedFor)) || err == nil {
			return 0, errors.Join(fmt.Errorf("%s %s: not denied for %s", w.method, url, w.deniedFor), err)
		}
		return r.took, nil
	}
	if err != nil {
		return 0, err
	}
	warnings := unexpected(r.header.Values("Warning"))
	if namespace != baseline && w.warns != (len(warnings) > 0) {
		return 0, fmt.Errorf("%s %s: unexpected warnings: %q", w.method, url, warnings)
	}
	return r.took, nil
}

type reply struct {
	header http.Header
	body   []byte
	took   time.Duration
}

// send fails on any status but success.
func send(ctx context.Context, client *http.Client, method, url string, body []byte) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	start := time.Now()
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.2000s", method, url, resp.Status, text)
	}
	return reply{resp.Header, text, time.Since(start)}, err
}

// interleave takes samples of two kinds of work in turn, swapping which goes
// first, after a tenth as many to warm up. next readies one sample of each.
func interleave(samples int, next func() (measured, base func() (time.Duration, error))) (measured, base []time.Duration, err error) {
	var times [2][]time.Duration
	warmUp := samples/10 + 1
	for i := range warmUp + samples {
		var work [2]func() (time.Duration, error)
		work[0], work[1] = next()
		for _, side := range []int{i % 2, 1 - i%2} {
			took, err := work[side]()
			if err != nil {
				return nil, nil, err
			}
			times[side] = append(times[side], took)
		}
	}
	return times[0][warmUp:], times[1][warmUp:], nil
}

// unexpected leaves out the one warning that the generated vMCPs earn: most serve over 128 tools.
func unexpected(warnings []string) []string {
	return slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return strings.Contains(w, "[client-limit]") })
}

func guardrailsFile() string {
	return filepath.Join(cluster.Root(), "test", "bench", "guardrails.yaml")
}
