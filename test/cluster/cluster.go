// Package cluster runs a real etcd and kube-apiserver on loopback, with the
// real kubectl and the real webhook binary. Tests, the demo and the benchmark
// share it. No controller runs: helpers write the status that ToolHive's
// operator would.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// ServiceCIDR gives Services loopback addresses, so that the API server never
// dials off this machine and a local process can stand behind a Service.
const ServiceCIDR = "127.96.0.0/16"

// patience bounds every wait. It is generous because CI machines are busy.
const patience = 2 * time.Minute

// Options describes a cluster.
type Options struct {
	// NoCRDs leaves ToolHive's CRDs out. InstallCRDs adds them later.
	NoCRDs bool
	// APIServerFlags are set on kube-apiserver: names without dashes → values.
	APIServerFlags map[string]string
}

// Cluster is a running control plane with RBAC on.
type Cluster struct {
	// Config, Client and the file Kubeconfig act as the administrator.
	Config     *rest.Config
	Client     client.Client
	Kubeconfig string
	// KubectlPath is the kubectl binary.
	KubectlPath string
	// Dir is a scratch directory that Stop removes.
	Dir string

	env      *envtest.Environment
	metadata metadata.Interface
	raw      rest.Interface

	mu       sync.Mutex
	webhooks []*Webhook
}

// silenceLog may be called by tests that run in parallel, which SetLogger may not.
var silenceLog = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// Start runs etcd and kube-apiserver, and installs ToolHive's CRDs.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	silenceLog()
	dir, err := os.MkdirTemp("", "vmcp-guard-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options) error {
	plane, err := c.controlPlane(ctx, opts)
	if err != nil {
		return err
	}
	c.env = &envtest.Environment{
		ControlPlane:             plane,
		UseExistingCluster:       new(false), // whatever USE_EXISTING_CLUSTER says
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	if c.Config, err = c.env.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Config.DisableCompression = true
	c.Config.WarningHandlerWithContext = warningCollector{}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.Client, err = client.New(c.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if c.metadata, err = metadata.NewForConfig(c.Config); err != nil {
		return err
	}
	paths, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	c.raw = paths.RESTClient()
	if err := os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600); err != nil {
		return err
	}
	if opts.NoCRDs {
		return nil
	}
	return c.InstallCRDs()
}

func (c *Cluster) controlPlane(ctx context.Context, opts Options) (envtest.ControlPlane, error) {
	// With directories of ours, the API server keeps its keys over a restart.
	etcd := &envtest.Etcd{DataDir: filepath.Join(c.Dir, "etcd")}
	api := &envtest.APIServer{CertDir: c.Dir}
	plane := envtest.ControlPlane{Etcd: etcd, APIServer: api}

	var err error
	for name, path := range map[string]*string{"etcd": &etcd.Path, "kube-apiserver": &api.Path} {
		if *path, err = Tool(ctx, name); err != nil {
			return plane, err
		}
		if *path, err = c.Tether(*path); err != nil {
			return plane, err
		}
	}
	if c.KubectlPath, err = Tool(ctx, "kubectl"); err != nil {
		return plane, err
	}
	plane.KubectlPath = c.KubectlPath

	flags := api.Configure().
		Set("service-cluster-ip-range", ServiceCIDR).
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none"). // Endpoints may not be loopback addresses.
		Set("shutdown-watch-termination-grace-period", "1s")
	for name, value := range opts.APIServerFlags {
		flags.Set(name, value)
	}
	return plane, nil
}

// Stop ends every process and removes every file. It fails if a webhook that
// nobody had stopped crashed or saw a data race.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, w := range c.webhooks {
		errs = append(errs, w.Stop())
	}
	if c.env != nil {
		errs = append(errs, c.env.Stop())
	}
	return errors.Join(append(errs, os.RemoveAll(c.Dir))...)
}

// RestartAPIServer stops kube-apiserver and starts it again on the same
// address and data.
func (c *Cluster) RestartAPIServer() error {
	api := c.env.ControlPlane.APIServer
	if err := api.Stop(); err != nil {
		return err
	}
	return api.Start()
}

// AddUser returns a kubeconfig file for a user who has only what RBAC grants.
// A name such as "system:serviceaccount:ns:name" acts as that ServiceAccount.
func (c *Cluster) AddUser(name string, groups ...string) (string, error) {
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	if err != nil {
		return "", err
	}
	kubeconfig, err := user.KubeConfig()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(c.Dir, "user")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "kubeconfig")
	return path, os.WriteFile(path, kubeconfig, 0o600)
}

// Eventually is Poll, for at most two minutes.
func Eventually(ctx context.Context, check func() error) error {
	return Poll(ctx, 50*time.Millisecond, patience, check)
}

// Poll calls check until it returns nil. When ctx ends, or after the timeout, it returns check's last error.
func Poll(ctx context.Context, interval, timeout time.Duration, check func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("gave up waiting: %w", errors.Join(last, err))
	}
	return nil
}
