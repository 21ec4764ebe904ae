// Command record runs configurations on ToolHive's real programs, and lists
// each disagreement with vmcp-guard. docs/recording.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/pflag"

	"vmcp-guard.dev/vmcp-guard/test/record/lab"
)

const usage = `Usage: record --toolhive DIR [flags] [FILE...]

Runs each vMCP in the files (YAML manifests, or JSONL with "objects") on
ToolHive's programs. Exits with 1 if vmcp-guard disagrees with what they did.

`

// errDisagrees means that the run finished, and that its report lists a disagreement.
var errDisagrees = errors.New("vmcp-guard disagrees with ToolHive")

type options struct {
	lab.Options
	files      []string
	cli        string
	only       string
	standalone bool
	save       string
	verbose    bool

	config    string
	tools     map[string]string
	arguments string
}

func parseFlags() (options, error) {
	var o options
	pflag.StringVar(&o.ToolHive, "toolhive", "", "the directory that holds vmcp and thv-operator")
	pflag.StringVar(&o.CRDs, "crds", "", "the directory that holds ToolHive's CRDs (default crds/ beside the programs)")
	pflag.StringVar(&o.Release, "release", "", "the release of those programs, such as v0.44.0, which vmcp-guard is told")
	pflag.StringVar(&o.cli, "cli", "", "a built vmcp-guard, to compare its offline verdicts")
	pflag.StringVar(&o.Webhook, "webhook", "", "a built webhook, to compare its verdicts and its audit")
	pflag.StringVar(&o.only, "only", "", "run only the cases whose name matches this regular expression")
	pflag.BoolVar(&o.standalone, "standalone", false, "give each spec.config straight to vmcp, with no operator")
	pflag.StringVar(&o.save, "save", "", "a JSONL file to add the recordings to")
	pflag.BoolVarP(&o.verbose, "verbose", "v", false, "show ToolHive's log and vmcp-guard's messages for every case")
	pflag.StringVar(&o.config, "config", "", "run this vmcp configuration file, and nothing else")
	pflag.StringToStringVar(&o.tools, "tools", nil, "with --config, BACKEND=FILE with a JSON array of that backend's tools")
	pflag.StringVar(&o.arguments, "arguments", "", "with --config, a JSON object to call the composites with")
	pflag.Usage = func() { fmt.Fprint(os.Stderr, usage, pflag.CommandLine.FlagUsages()) }
	pflag.Parse()
	o.files = pflag.Args()
	if o.ToolHive == "" {
		return o, errors.New("--toolhive must name a directory that holds vmcp and thv-operator")
	}
	if o.CRDs == "" {
		o.CRDs = filepath.Join(o.ToolHive, "crds")
	}
	return o, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := run(ctx)
	stop()
	if errors.Is(err, errDisagrees) {
		code = 1
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "record:", err)
		code = 2
	}
	os.Exit(code)
}

func run(ctx context.Context) (int, error) {
	o, err := parseFlags()
	if err != nil {
		return 0, err
	}
	if !lab.InSandbox() {
		return lab.RunInSandbox(ctx)
	}
	l, err := lab.New(ctx, o.Options)
	if err != nil {
		return 0, err
	}
	if o.config != "" {
		return 0, runConfig(ctx, l, o)
	}
	return 0, runCases(ctx, l, o)
}
