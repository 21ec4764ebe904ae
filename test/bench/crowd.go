package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const unrelatedDeployments = 20_000

// deployment is an application that has nothing to do with ToolHive.
const deployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"app-%d"},"spec":{
	"selector":{"matchLabels":{"app":"app"}},
	"template":{"metadata":{"labels":{"app":"app"}},"spec":{"containers":[
		{"name":"app","image":"registry.example.com/app:1","env":[{"name":"SETTINGS","value":%q}]}]}}}}`

// crowd measures peak memory before and after a cluster fills with other people's Deployments.
func crowd(ctx context.Context, l *lab) ([]figure, error) {
	backends := l.backends(smallShape)
	if _, err := l.populate(ctx, guarded, guarded, backends, 0); err != nil {
		return nil, err
	}
	if err := l.create(ctx, guarded, l.config(smallShape, backends).manifest("server")); err != nil {
		return nil, err
	}
	alone, err := l.peaks(ctx)
	if err != nil {
		return nil, err
	}

	pool, creating := errgroup.WithContext(ctx)
	pool.SetLimit(16)
	for i := range unrelatedDeployments {
		manifest := json.RawMessage(fmt.Sprintf(deployment, i, l.sentence(100)))
		pool.Go(func() error { return l.create(creating, "default", manifest) })
	}
	if err := pool.Wait(); err != nil {
		return nil, err
	}
	among, err := l.peaks(ctx)
	if err != nil {
		return nil, err
	}
	return []figure{
		compare(fmt.Sprintf("Peak memory of a start among %d unrelated Deployments, beside none", unrelatedDeployments), among.webhook, alone.webhook, 1.2),
		compare("The same for `check -A`", among.check, alone.check, 1.2),
	}, nil
}

type peaks struct{ webhook, check byteCount }

func (l *lab) peaks(ctx context.Context) (peaks, error) {
	w, err := l.StartWebhook(ctx, cluster.WebhookOptions{Flags: slices.Concat([]string{"--audit-interval=0"}, l.opts.webhookFlags)})
	if err != nil {
		return peaks{}, err
	}
	memory, err := w.Memory()
	if err := errors.Join(err, w.Stop()); err != nil {
		return peaks{}, err
	}
	check, err := l.peakOfCheck(ctx)
	return peaks{byteCount(memory.Peak), check}, err
}

// peakOfCheck polls the process, since the kernel's own count of a child's peak starts from its parent's.
func (l *lab) peakOfCheck(ctx context.Context) (byteCount, error) {
	program, err := cluster.Build(ctx, "./cmd/vmcp-guard")
	if err != nil {
		return 0, err
	}
	check := exec.CommandContext(ctx, program, "check", "-A", "--kubeconfig", l.Kubeconfig, "--allow-cidr", "127.0.0.0/8")
	if err := check.Start(); err != nil {
		return 0, err
	}
	var peak float64
	for {
		// A process that has ended has no such line.
		bytes, err := cluster.ProcBytes(fmt.Sprintf("/proc/%d/status", check.Process.Pid), "VmHWM")
		if err != nil {
			return byteCount(peak), check.Wait()
		}
		peak = bytes
		time.Sleep(time.Millisecond)
	}
}
