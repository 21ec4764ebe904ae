package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// input is the flags that say what to read.
type input struct {
	*app
	kubeconfig, context, namespace, snapshot string
	allNamespaces, cluster, allowEmpty       bool
	backends, allowCIDRs, exclude            []string
	timeout                                  time.Duration
	toolhiveVersion                          release.Flag
	caller                                   claimsFlag
	loadRestrictor                           *choice
	settings                                 policy.Settings
	guardrails                               guardrail.Flag
}

// usesCluster reports whether files are to be laid over a cluster.
func (in *input) usesCluster() bool { return in.cluster || in.kubeconfig != "" || in.context != "" }

// run opens what the flags and the settings file name, and calls a command's work with it.
func (in *input) run(paths []string, work func(workspace.Source, *judge.Judge) error) error {
	file, err := settings.Find("")
	if err != nil {
		return err
	}
	source, err := in.source(paths)
	if err != nil {
		return err
	}
	g := &judge.Judge{Cluster: source.Cluster}
	snapshot, err := in.configure(file, &source, g)
	if err != nil {
		return err
	}
	g.Lists, err = in.openLists(source, toolsource.Options{Snapshot: snapshot})
	if err != nil {
		return err
	}
	defer g.Lists.Close()
	return work(source, g)
}

// openLists completes some options from the flags. Close the result.
func (in *input) openLists(source workspace.Source, options toolsource.Options) (*toolsource.Lister, error) {
	allowed, err := discovery.ParseAllowedRanges(in.allowCIDRs)
	if err != nil {
		return nil, err
	}
	options.Cluster = source.Cluster
	options.Backends = in.backends
	options.AllowedRanges = allowed
	options.Timeout = in.timeout
	options.Version = in.version
	options.Stderr = in.Err
	if isTerminal(in.Err) {
		options.Terminal = in.Err
	}
	return toolsource.New(options)
}

func (in *input) source(paths []string) (workspace.Source, error) {
	if err := in.validate(paths); err != nil {
		return workspace.Source{}, err
	}
	source := workspace.Source{
		Paths: paths, AllNamespaces: in.allNamespaces,
		Files: manifest.Options{
			Namespace: cmp.Or(in.namespace, metav1.NamespaceDefault), NamespaceIsGuess: in.namespace == "", Exclude: in.exclude,
			Unrestricted: in.loadRestrictor.value == noLoadRestrictions, Stdin: in.In,
		},
	}
	if len(paths) > 0 && !in.usesCluster() {
		return source, nil
	}
	cluster, err := workspace.Connect(in.clientConfig(), in.version, in.timeout)
	if err != nil {
		return workspace.Source{}, err
	}
	source.Cluster = cluster
	source.Files.Namespace = cluster.Namespace
	return source, nil
}

// validate refuses the flags that would have no effect.
func (in *input) validate(paths []string) error {
	_, err := discovery.ParseAllowedRanges(in.allowCIDRs)
	switch {
	case err != nil:
		return err
	case in.timeout <= 0:
		return errors.New("--timeout must be above zero")
	case in.allNamespaces && len(paths) > 0 && !in.usesCluster():
		return errors.New("-A is for reading a cluster; files are read whatever their namespace")
	case in.allNamespaces && in.namespace != "" && len(paths) == 0:
		return errors.New("give -A or -n, not both")
	case len(in.allowCIDRs) > 0 && len(paths) > 0 && !in.usesCluster():
		return errors.New("--allow-cidr is for URLs that are stored in a cluster, so it needs --cluster")
	case len(paths) == 0 && len(in.exclude) > 0:
		return errors.New("--exclude is for files, so it needs a PATH")
	case len(paths) == 0 && in.loadRestrictor.value == noLoadRestrictions:
		return errors.New("--load-restrictor is for files, so it needs a PATH")
	default:
		return nil
	}
}

// requireServers keeps a wrong path or namespace from passing for a clean result.
func (in *input) requireServers(found int, source workspace.Source) error {
	where := "in " + strings.Join(source.Paths, ", ")
	switch {
	case found > 0 || in.allowEmpty:
		return nil
	case len(source.Paths) > 0 && source.Cluster != nil:
		where += ", nor one in the cluster that rests on their objects"
	case len(source.Paths) > 0:
	case source.AllNamespaces:
		where = "in any namespace"
	default:
		where = fmt.Sprintf("in namespace %q (try -n or -A)", source.Cluster.Namespace)
	}
	return fmt.Errorf("found no VirtualMCPServer %s; if that is expected, pass --allow-empty", where)
}
