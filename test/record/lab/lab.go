// Package lab runs ToolHive's real operator and vmcp on a real API server, and
// observes what they do with a case. It plays the kubelet and every backend.
// It runs one case at a time, because vmcp listens on fixed ports.
package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/guard"
)

// caseLabels mark the namespaces that the webhook is asked about.
var caseLabels = map[string]string{"record.vmcp-guard.dev/case": "true"}

// Options describes a lab.
type Options struct {
	// ToolHive is the directory that holds vmcp and thv-operator.
	ToolHive string
	// CRDs is the directory that holds ToolHive's CRDs.
	CRDs string
	// Release is the version of those programs, such as v0.44.0.
	Release string
	// Webhook is vmcp-guard's built webhook. If it is empty, none runs.
	Webhook string
}

// Lab is what the cases of one run share. It starts each program when that is
// first needed, and all of them end with the sandbox.
type Lab struct {
	// Cluster is nil until StartCluster.
	Cluster *cluster.Cluster

	opts       Options
	authority  *authority
	image      string
	operator   *process
	webhook    *cluster.Webhook
	namespaces int
}

// New prepares the sandbox that this process must be running in.
func New(ctx context.Context, opts Options) (*Lab, error) {
	if err := prepareSandbox(ctx); err != nil {
		return nil, err
	}
	l := &Lab{opts: opts}
	var err error
	if l.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	if l.image, err = buildImage(ctx, filepath.Join(opts.ToolHive, "vmcp"), l.authority.pem); err != nil {
		return nil, err
	}
	return l, startTool(ctx, "redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", os.TempDir())
}

// StartCluster runs the API server with ToolHive's CRDs, unless it is running.
func (l *Lab) StartCluster(ctx context.Context) error {
	if l.Cluster != nil {
		return nil
	}
	crds, err := filepath.Abs(l.opts.CRDs)
	if err != nil {
		return err
	}
	if err := os.Setenv("TOOLHIVE_CRDS", crds); err != nil {
		return err
	}
	l.Cluster, err = cluster.Start(ctx, cluster.Options{})
	return err
}

// StartControllers runs the cluster, Kubernetes' workload controllers and the
// operator, unless they are running.
func (l *Lab) StartControllers(ctx context.Context) error {
	if l.operator != nil {
		return nil
	}
	if err := l.StartCluster(ctx); err != nil {
		return err
	}
	if err := startTool(ctx, "kube-controller-manager", "--kubeconfig", l.Cluster.Kubeconfig,
		"--controllers", "deployment,replicaset,statefulset", "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=500", "--kube-api-burst=500"); err != nil {
		return err
	}
	return l.startOperator(ctx)
}

// StartWebhook runs vmcp-guard's webhook and audit, unless they are running.
// The webhook sees dry runs only, so ToolHive also gets what it denies.
func (l *Lab) StartWebhook(ctx context.Context) error {
	if l.webhook != nil {
		return nil
	}
	var err error
	l.webhook, err = l.Cluster.StartWebhook(ctx, cluster.WebhookOptions{
		Program: l.opts.Webhook,
		Flags:   guard.ReleaseFlags(l.opts.Release),
		Env:     []string{"SSL_CERT_FILE=" + filepath.Join(l.image, trustedCertificates)},
	})
	if err != nil {
		return err
	}
	return l.Cluster.Register(ctx, l.webhook, cluster.Registration{NamespaceLabels: caseLabels, DryRunsOnly: true})
}

func startTool(ctx context.Context, name string, args ...string) error {
	path, err := cluster.Tool(ctx, name)
	if err != nil {
		return err
	}
	return exec.CommandContext(ctx, path, args...).Start()
}

// poll calls done until it returns true or an error, for at most a minute.
func poll(ctx context.Context, what string, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, 40*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return done()
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
