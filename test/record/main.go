// Command record runs configurations on ToolHive's real programs, and lists
// each disagreement with vmcp-guard. docs/contributing/recording.md is its manual.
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

	"vmcp-guard.dev/vmcp-guard/test/record/generate"
	"vmcp-guard.dev/vmcp-guard/test/record/lab"
)

const usage = `Usage: record --toolhive DIR [flags] [FILE...]

Runs each vMCP in the files (YAML manifests, or JSONL with "objects") on
ToolHive's programs, or generated ones if there is no file. Exits with 1 if
vmcp-guard disagrees with what they did.

`

// errDisagrees means that the run finished, and that its report lists a disagreement.
var errDisagrees = errors.New("vmcp-guard disagrees with ToolHive")

type options struct {
	lab.Options
	files      []string
	cli        string
	only       string
	generated  generate.Options
	standalone bool
	operator   bool
	replay     bool
	manifests  string
	agreeing   bool
	save       string
	verbose    bool

	freeze    bool
	failures  bool
	config    string
	tools     map[string]string
	arguments string
}

func parseFlags() (options, error) {
	var o options
	pflag.StringVar(&o.ToolHive, "toolhive", "", "the directory that holds vmcp and thv-operator")
	pflag.StringVar(&o.CRDs, "crds", "", "the directory that holds ToolHive's CRDs (default crds/ beside the programs)")
	pflag.StringVar(&o.Release, "release", "", "the release of those programs, if not v0.44.0, which vmcp-guard is told")
	pflag.StringVar(&o.cli, "cli", "", "a built vmcp-guard, to compare its offline verdicts")
	pflag.StringVar(&o.Webhook, "webhook", "", "a built webhook, to compare its verdicts and its audit")
	pflag.StringSliceVar(&o.generated.Families, "family", generate.Families(), "the families to generate")
	pflag.Uint64Var(&o.generated.Seed, "seed", 1, "the seed of the generated cases")
	pflag.IntVar(&o.generated.Count, "count", 10, "the number of cases to generate for each family")
	pflag.StringVar(&o.only, "only", "", "run only the cases whose name matches this regular expression")
	pflag.BoolVar(&o.standalone, "standalone", false, "run each vMCP as vmcp-guard test does, with no operator")
	pflag.BoolVar(&o.operator, "operator", false, "use the operator for the families that do not need it too")
	pflag.BoolVar(&o.replay, "replay", false, "compare --cli with the recordings in the files, and run nothing of ToolHive's")
	pflag.StringVar(&o.save, "save", "", "a JSONL file to add the recordings to")
	pflag.BoolVar(&o.agreeing, "agreeing", false, "with --save, leave out the cases that disagree")
	pflag.StringVar(&o.manifests, "manifests", "", "a directory to write the manifests of each case that disagrees to")
	pflag.BoolVarP(&o.verbose, "verbose", "v", false, "show ToolHive's log and vmcp-guard's messages for every case")
	pflag.BoolVar(&o.freeze, "freeze", false, "confirm that the audit cannot make the operator freeze a sound vMCP, and run nothing else")
	pflag.BoolVar(&o.failures, "failures", false, "confirm that the audit follows each way in which the operator fails a vMCP, and run nothing else")
	pflag.StringVar(&o.config, "config", "", "run this vmcp configuration file, and nothing else")
	pflag.StringToStringVar(&o.tools, "tools", nil, "with --config, BACKEND=FILE with a JSON array of that backend's tools")
	pflag.StringVar(&o.arguments, "arguments", "", "with --config, a JSON object to call the composites with")
	pflag.Usage = func() { fmt.Fprint(os.Stderr, usage, pflag.CommandLine.FlagUsages()) }
	pflag.Parse()
	o.files = pflag.Args()
	o.generated.Release = o.Release
	if o.ToolHive == "" && !o.replay {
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
	if o.replay {
		return 0, runReplay(ctx, o)
	}
	if !lab.InSandbox() {
		return lab.RunInSandbox(ctx)
	}
	l, err := lab.New(ctx, o.Options)
	if err != nil {
		return 0, err
	}
	if o.freeze {
		return 0, runFreeze(ctx, l, o)
	}
	if o.failures {
		return 0, runFailures(ctx, l, o)
	}
	if o.config != "" {
		return 0, runConfig(ctx, l, o)
	}
	return 0, runCases(ctx, l, o)
}
