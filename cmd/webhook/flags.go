package main

import (
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"vmcp-guard.dev/vmcp-guard/cluster"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

type options struct {
	host                          string
	port                          int
	healthAddress, metricsAddress string
	pprofAddress                  string
	tls                           tlsOptions
	shutdownDelay                 time.Duration
	log                           zap.Options

	leaderElect             bool
	leaderElectionNamespace string

	deadline, maxAge, auditInterval time.Duration
	allowCIDRs                      []netip.Prefix
	egressProxy                     *discovery.Proxy
	controlPlane                    cluster.ControlPlane
	callersConfigMap                cache.ObjectName
	secretNamespaces                policy.Namespaces
	orderedManagers                 []string
	gitOpsManagers                  []string
	settings                        policy.Settings
	toolhiveVersion                 release.Flag
	guardrails                      guardrail.Flag
	showVersion                     bool
}

func parseFlags(args []string) (*options, error) {
	o := &options{}
	flags := pflag.NewFlagSet("webhook", pflag.ContinueOnError)
	flags.StringVar(&o.host, "host", "", "IP address to serve reviews on (default all)")
	flags.IntVar(&o.port, "port", 9443, "port to serve reviews on")
	flags.StringVar(&o.healthAddress, "health-address", ":8081", "address of /healthz and /readyz")
	flags.StringVar(&o.metricsAddress, "metrics-address", ":8080", "address of /metrics, or 0 for none")
	flags.StringVar(&o.pprofAddress, "pprof-address", "", "address of /debug/pprof (default none)")
	o.tls.addFlags(flags)
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 0, "how long to keep answering after being told to stop")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "run the audit in only one replica at a time")
	flags.StringVar(&o.leaderElectionNamespace, "leader-election-namespace", "", "namespace of the Lease (default the pod's own)")

	flags.DurationVar(&o.deadline, "deadline", 3*time.Second, "longest time to answer a review")
	flags.DurationVar(&o.maxAge, "max-age", 10*time.Second, "how long a backend's tool list counts as live")
	flags.DurationVar(&o.auditInterval, "audit-interval", 5*time.Minute, "how often every vMCP is checked again, or 0 for no audit")
	cidrs := flags.StringSlice("allow-cidr", nil, "address range that backends may be dialled in, though the guard would refuse it; repeatable")
	proxy := flags.String("egress-proxy", "", "URL of an HTTP proxy through which to reach backends outside the cluster (default none)")
	flags.StringSliceVar(&o.controlPlane.Namespaces, "control-plane-namespaces", []string{"kube-system"},
		"namespaces whose pods may carry the API server's calls; any other pod gets a verdict without its details")
	callersConfigMap := flags.String("callers-configmap", "", "NAMESPACE/NAME of a ConfigMap in which the replicas keep the addresses that they have found to be no pod's")
	controlPlaneCIDRs := flags.StringSlice("control-plane-cidrs", nil, "address ranges that the API server calls from, and that hold no tenant's pod")
	flags.StringSliceVar((*[]string)(&o.secretNamespaces), "secret-namespaces", nil, "namespaces in which backends' Secrets are read")
	flags.StringSliceVar(&o.gitOpsManagers, "gitops-managers", []string{"kustomize-controller", "argocd-controller"},
		"field managers whose dry runs try a whole commit")
	flags.StringSliceVar(&o.orderedManagers, "ordered-managers", []string{"kustomize-controller", "helm-controller", "helm"},
		"field managers that write a commit in a fixed order, and stop at the first error")
	flags.Var(&o.settings.Levels, "rule", "set a rule to deny, warn or off; repeatable")
	flags.BoolVar(&o.settings.WarnOnly, "warn-only", false, "deny nothing")
	flags.StringSliceVar((*[]string)(&o.settings.WarnOnlyNamespaces), "warn-only-namespaces", nil, "namespaces in which nothing is denied")
	flags.StringSliceVar((*[]string)(&o.settings.WaiverNamespaces), "waiver-namespaces", nil, "namespaces in which waivers are honoured")
	flags.Var(&o.toolhiveVersion, "toolhive-version", "the ToolHive release to assume (default the one that is detected)")
	flags.Var(&o.guardrails, "guardrails", "YAML file of limits on what vMCPs may serve")
	flags.BoolVar(&o.showVersion, "version", false, "print the version")

	logFlags := flag.NewFlagSet("", flag.ContinueOnError)
	o.log.BindFlags(logFlags)
	flags.AddGoFlagSet(logFlags)
	flags.AddGoFlag(flag.Lookup("kubeconfig")) // controller-runtime's

	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	var err error
	o.allowCIDRs, err = discovery.ParseAllowedRanges(*cidrs)
	if err != nil {
		return nil, err
	}
	if *callersConfigMap != "" {
		name, err := cache.ParseObjectName(*callersConfigMap)
		if err != nil || name.Namespace == "" || name.Name == "" {
			return nil, fmt.Errorf("--callers-configmap takes NAMESPACE/NAME, not %q", *callersConfigMap)
		}
		o.callersConfigMap = name
	}
	for _, value := range *controlPlaneCIDRs {
		prefix, err := netip.ParsePrefix(value)
		if err != nil {
			return nil, fmt.Errorf("--control-plane-cidrs takes ranges such as 10.0.0.7/32, not %q", value)
		}
		o.controlPlane.Ranges = append(o.controlPlane.Ranges, prefix)
	}
	o.egressProxy, err = discovery.ParseProxy(*proxy)
	if err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.deadline <= 0:
		return nil, errors.New("--deadline must be positive")
	case o.maxAge < 0 || o.auditInterval < 0:
		return nil, errors.New("--max-age and --audit-interval must not be negative")
	case o.showVersion:
		return o, nil
	}
	return o, o.tls.validate()
}
