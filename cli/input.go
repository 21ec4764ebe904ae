package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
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

// A session is one command's access to objects and tool lists.
type session struct {
	*input
	// kube is nil offline.
	kube   *kube
	lister *lister
	// changes are read in place of the files that they change. It may be nil.
	changes *manifest.Changes
	// dir is where relative paths start. Empty means the current directory.
	dir string
	// fileCRDs are ToolHive's CRDs among the files that were read last.
	fileCRDs [][]byte
	// namedCRDs are those of --crds.
	namedCRDs [][]byte
}

// run calls a command's work in a session.
func (in *input) run(paths []string, work func(*session) error) error {
	if err := in.validate(paths); err != nil {
		return err
	}
	s := &session{input: in}
	var err error
	if len(paths) == 0 || in.usesCluster() {
		s.kube, err = in.connect()
		if err != nil {
			return err
		}
	}
	s.lister, err = newLister(in, s.kube)
	if err != nil {
		return err
	}
	defer s.lister.close()
	return work(s)
}

// validate refuses the flags that would have no effect.
func (in *input) validate(paths []string) error {
	if _, err := discovery.ParseAllowedRanges(in.allowCIDRs); err != nil {
		return err
	}
	switch {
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

func (s *session) readOptions() manifest.Options {
	namespace := cmp.Or(s.namespace, metav1.NamespaceDefault)
	if s.kube != nil {
		namespace = s.kube.namespace
	}
	return manifest.Options{
		Namespace: namespace, Exclude: s.exclude, Unrestricted: s.loadRestrictor.value == noLoadRestrictions,
		Stdin: s.In, Changes: s.changes, Dir: s.dir,
	}
}

// requireServers keeps a wrong path or namespace from passing for a clean result.
func (s *session) requireServers(found int, paths []string) error {
	where := "in " + strings.Join(paths, ", ")
	switch {
	case found > 0 || s.allowEmpty:
		return nil
	case len(paths) > 0 && s.kube != nil:
		where += ", nor one in the cluster that rests on their objects"
	case len(paths) > 0:
	case s.allNamespaces:
		where = "in any namespace"
	default:
		where = fmt.Sprintf("in namespace %q (try -n or -A)", s.kube.namespace)
	}
	return fmt.Errorf("found no VirtualMCPServer %s; if that is expected, pass --allow-empty", where)
}
