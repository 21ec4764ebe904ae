// Command webhook is vmcp-guard's admission webhook and audit.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"vmcp-guard.dev/vmcp-guard/audit"
	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/metrics"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

var version = "dev"

func main() {
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		if err := probe(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, "webhook probe:", err)
			os.Exit(1)
		}
		return
	}
	o, err := parseFlags(os.Args[1:])
	switch {
	case errors.Is(err, pflag.ErrHelp):
	case err != nil:
		fmt.Fprintln(os.Stderr, "webhook:", err)
		os.Exit(2)
	case o.showVersion:
		fmt.Println(version)
	default:
		log.SetLogger(zap.New(zap.UseFlagOptions(&o.log)))
		klog.SetLogger(log.Log)
		if err := run(signals.SetupSignalHandler(), o); err != nil {
			log.Log.Error(err, "Stopping")
			os.Exit(1)
		}
	}
}

func run(ctx context.Context, o *options) error {
	if err := noticeDeadConnectionsSoon(); err != nil {
		return err
	}
	restConfig, err := config.GetConfig()
	if err != nil {
		return err
	}
	serving := ctrlwebhook.Options{Host: o.host, Port: o.port, TLSOpts: []func(*tls.Config){onlyHTTP1}}
	certificates, err := o.tls.apply(restConfig, &serving)
	if err != nil {
		return err
	}
	mgr, err := manager.New(restConfig, manager.Options{
		BaseContext:            func() context.Context { return log.IntoContext(context.WithoutCancel(ctx), log.Log) },
		WebhookServer:          ctrlwebhook.NewServer(serving),
		PprofBindAddress:       o.pprofAddress,
		HealthProbeBindAddress: o.healthAddress,
		Metrics:                metricsserver.Options{BindAddress: o.metricsAddress},
	})
	if err != nil {
		return err
	}

	reader, err := cluster.NewReader(restConfig)
	if err != nil {
		return err
	}
	reader.MaySeeSecrets = o.secretNamespaces.Has
	watcher := cluster.NewWatcher(reader)
	watcher.Store.GiveRelease(o.toolhiveVersion.Release)
	guard := &discovery.Guard{Allow: o.allowCIDRs, Network: reader, Proxy: o.egressProxy}
	catalogs := discovery.NewCache(&discovery.Client{Dial: guard.Dial, Keys: reader, Version: version},
		discovery.Options{Deadline: o.deadline, Listed: metrics.Listed, Log: log.Log.WithName("discovery")})
	defer catalogs.Close()

	admission := engine.Engine{
		Lister: catalogs, ConfigMaps: cluster.NewConfigMaps(reader, o.deadline/2), Reread: watcher.Reread,
		Settings: o.settings, Guardrails: o.guardrails.Guardrails, Cache: guardrail.NewCache(),
		MaxAge: o.maxAge, Observe: metrics.Evidence,
	}
	auditing := admission
	auditing.Lister = discovery.Patient{Cache: catalogs}
	auditing.Reread = nil
	stopping := drain{signalled: ctx}
	handler := &webhook.Handler{
		Engine: &admission, Store: watcher.Store, Synced: watcher.Synced(), Confirm: watcher.Confirm,
		Deadline: o.deadline, GitOpsManagers: o.gitOpsManagers, OrderedManagers: o.orderedManagers,
		Log: log.Log.WithName("admission"),
	}
	mgr.GetWebhookServer().Register(webhook.Path, stopping.handler(handler))

	if err := errors.Join(
		mgr.Add(watcher),
		identifyCallers(mgr, o, reader, handler),
		metrics.RegisterProcess(),
		metrics.RegisterWatches(watcher),
		runAudit(mgr, o, &audit.Auditor{
			Engine:   auditing,
			ListOnce: discovery.Patient{Cache: catalogs}.ListOnce,
			Watcher:  watcher, Interval: o.auditInterval, Log: log.Log.WithName("audit"),
		}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		runCertificates(mgr, certificates),
		addReadyCheck(mgr, "running", stopping.ready),
		addReadyCheck(mgr, "caches", func(*http.Request) error { return watcher.Ready() }),
	); err != nil {
		return err
	}
	if o.pprofAddress == "" {
		runtime.MemProfileRate = 0 // its tables take megabytes
	}
	log.Log.Info("Starting", "version", version)
	return mgr.Start(stopping.after(o.shutdownDelay))
}

// identifyCallers leaves every caller trusted if each must show a certificate, which tells more than an address.
func identifyCallers(mgr manager.Manager, o *options, reader *cluster.Reader, handler *webhook.Handler) error {
	if o.tls.clientCAFile != "" {
		return nil
	}
	callers := cluster.NewCallers(reader, o.controlPlane)
	if name := o.callersConfigMap; name.Name != "" {
		callers.ShareCleared(reader, name.Namespace, name.Name, handler.Log)
	}
	handler.Identify = callers.Identify
	return errors.Join(mgr.Add(callers), addReadyCheck(mgr, "pods", func(*http.Request) error { return callers.Ready() }))
}

// onlyHTTP1 gives each review a connection of its own. Under HTTP/2, the unread
// body of one that waits at the gate would stall the others on its connection.
func onlyHTTP1(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }

// noticeDeadConnectionsSoon shortens client-go's pings. With its defaults, watches
// on a connection that has silently died would look current for 45 seconds.
func noticeDeadConnectionsSoon() error {
	for name, seconds := range map[string]string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS": "3", "HTTP2_PING_TIMEOUT_SECONDS": "5"} {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), seconds)); err != nil {
			return err
		}
	}
	return nil
}
