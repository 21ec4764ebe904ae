package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/text"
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
	flags.StringArrayVar(&in.backends, "backend", nil, "take a backend's tools from a URL, stdio:COMMAND or file:PATH, as `[NAMESPACE/]NAME=SOURCE` (repeatable)")
	flags.StringSliceVar(&in.allowCIDRs, "allow-cidr", nil, "let URLs stored in the cluster reach this private `range` from here (repeatable)")
	flags.DurationVar(&in.timeout, "timeout", discovery.ListingTimeout, "how long to wait for the cluster, and for backends")
	flags.StringArrayVar(&in.exclude, "exclude", nil, "skip names and paths that match this `pattern`, and accept that they, or remote URLs, are not read (repeatable)")
	flags.Var(&in.toolhiveVersion, "toolhive-version", "the ToolHive release to assume (default the one that is detected)")
	flags.BoolVar(&in.allowEmpty, "allow-empty", false, "succeed even if there is no vMCP")
	in.loadRestrictor = choose(root, "load-restrictor", "", "whether a kustomization may read files outside its directory",
		"LoadRestrictionsRootOnly", noLoadRestrictions)

	_ = root.RegisterFlagCompletionFunc("context", in.completeContexts) // It fails only for a flag that is not there.
	_ = root.RegisterFlagCompletionFunc("namespace", in.completeNamespaces)
}

// objectFlags returns, as words, the given flags that choose the objects and how to reach them.
func (in *input) objectFlags() []string {
	var words []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	if in.cluster {
		words = append(words, "--cluster")
	}
	if in.allNamespaces {
		words = append(words, "-A")
	}
	add("-n", in.namespace)
	add("--kubeconfig", in.kubeconfig)
	add("--context", in.context)
	add("--allow-cidr", in.allowCIDRs...)
	add("--exclude", in.exclude...)
	add("--toolhive-version", in.toolhiveVersion.String())
	if in.loadRestrictor.value == noLoadRestrictions {
		add("--load-restrictor", noLoadRestrictions)
	}
	return words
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

// keepNamed applies the flag --server, whose value is name, to some vMCPs.
func keepNamed[Server any](servers []Server, name string, nameOf func(*Server) string) ([]Server, error) {
	found := len(servers)
	if name == "" || found == 0 {
		return servers, nil
	}
	servers = slices.DeleteFunc(servers, func(s Server) bool { return nameOf(&s) != name })
	if len(servers) == 0 {
		return nil, fmt.Errorf("found %s, but none named %q", text.Count(found, "vMCP"), name)
	}
	return servers, nil
}

// claimsFlag is --claims. Its claims are nil unless it is given.
type claimsFlag struct{ claims authz.Claims }

func (f *claimsFlag) Set(value string) (err error) {
	f.claims, err = authz.ParseClaims(value)
	return err
}

func (*claimsFlag) String() string { return "" }

func (*claimsFlag) Type() string { return "JSON" }

func (in *input) addClaimsFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&in.caller, "claims", `apply the Cedar policies for a caller with these token claims, such as '{"sub":"ada","groups":["dev"]}'`)
}
