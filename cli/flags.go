package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/discovery"
)

const noLoadRestrictions = "LoadRestrictionsNone"

// addFlags adds those that all commands share. As with kubectl, they may come before the command.
func (in *input) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&in.kubeconfig, "kubeconfig", "", "the kubeconfig `file`; implies --cluster")
	flags.StringVar(&in.context, "context", "", "the kubeconfig context; implies --cluster")
	flags.StringVarP(&in.namespace, "namespace", "n", "", "the namespace to read, and that of objects which name none")
	flags.BoolVarP(&in.allNamespaces, "all-namespaces", "A", false, "read every namespace of the cluster")
	flags.BoolVar(&in.cluster, "cluster", false, "lay the files over the cluster: what if they were merged?")
	flags.StringVar(&in.snapshot, "snapshot", "", "take the tools of backends that are not listed from this `file`")
	flags.StringArrayVar(&in.backends, "backend", nil, "list a backend at a URL, as `[NAMESPACE/]NAME=URL` (repeatable)")
	flags.StringSliceVar(&in.allowCIDRs, "allow-cidr", nil, "let URLs stored in the cluster reach this private `range` from here (repeatable)")
	flags.DurationVar(&in.timeout, "timeout", discovery.ListingTimeout, "how long to wait for the cluster, and for backends")
	flags.StringArrayVar(&in.exclude, "exclude", nil, "in directories, skip names and paths that match this `pattern` (repeatable)")
	flags.Var(&in.toolhiveVersion, "toolhive-version", "the ToolHive release to assume (default the one that is detected)")
	flags.BoolVar(&in.allowEmpty, "allow-empty", false, "succeed even if there is no vMCP")
	in.loadRestrictor = choose(root, "load-restrictor", "", "whether a kustomization may read files outside its directory",
		"LoadRestrictionsRootOnly", noLoadRestrictions)

	_ = root.RegisterFlagCompletionFunc("context", in.completeContexts) // it fails only for a flag that is not there
	_ = root.RegisterFlagCompletionFunc("namespace", in.completeNamespaces)
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	options []string
}

// choose adds a choice whose default is the first option.
func choose(cmd *cobra.Command, name, short, usage string, options ...string) *choice {
	c := &choice{options[0], options}
	cmd.PersistentFlags().VarP(c, name, short, usage+": "+strings.Join(options, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return errors.New("choose from " + strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}

// A backendName is NAME, or NAMESPACE/NAME.
type backendName string

func (n backendName) matches(namespace, name string) bool {
	return string(n) == name || string(n) == namespace+"/"+name
}

// An address is one --backend.
type address struct {
	name backendName
	url  *url.URL
	used bool
}

// parseAddresses never quotes a URL, which may hold a token.
func parseAddresses(flags []string) ([]*address, error) {
	var addresses []*address
	for _, flag := range flags {
		name, raw, _ := strings.Cut(flag, "=")
		u, err := url.Parse(raw)
		if err != nil || name == "" || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("--backend takes NAME=URL, such as files=http://localhost:8080/mcp")
		}
		if manifest.Placeholders(raw) != nil {
			return nil, fmt.Errorf("the URL of --backend %q has a placeholder that nothing filled in", name)
		}
		addresses = append(addresses, &address{name: backendName(name), url: u})
	}
	return addresses, nil
}

func parseRanges(flags []string) ([]netip.Prefix, error) {
	ranges := make([]netip.Prefix, len(flags))
	for i, flag := range flags {
		var err error
		if ranges[i], err = netip.ParsePrefix(flag); err != nil {
			return nil, fmt.Errorf("--allow-cidr takes a range such as 10.0.0.0/8, not %q", flag)
		}
	}
	return ranges, nil
}
