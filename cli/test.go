package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/child"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/vmcptest"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// testFlags are those of the test command alone.
type testFlags struct {
	output    *choice
	vmcp, run string
	verbose   bool
}

func testCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the tests in *.vmcp-test.yaml files, on our model or on your ToolHive",
		Long: `Run the tests in *.vmcp-test.yaml files, on our model or on your ToolHive.

The paths hold both the tests and the manifests. If they name only test files, or nothing, the manifests
are those below .vmcp-guard.yaml, or else below the current directory. It never reads a cluster.

With --vmcp, each vMCP runs on ToolHive's own program, with stand-ins for its backends and its issuer.
Tests can then call composites, and each vMCP's list is compared with our prediction.

It exits with 0 if every test ran and passed, 1 if one failed, and otherwise 2 if one could not run.`,
		Example: `  vmcp-guard test .                            # who gets what, with nothing installed
  vmcp-guard test . --vmcp 'thv vmcp'          # the same and the calls, on your ToolHive
  vmcp-guard test . --vmcp vmcp --run restart -v`,
	}
	flags := &testFlags{output: choose(cmd, "output", "o", "the format", "text", "json", "junit", "github")}
	cmd.Flags().StringVar(&flags.vmcp, "vmcp", "", "run the vMCPs with this `command`, such as vmcp or 'thv vmcp'")
	cmd.Flags().StringVar(&flags.run, "run", "", "run only the tests whose names match this regular `expression`")
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "show the tests that pass too, with their calls")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if in.usesCluster() || in.allNamespaces {
			return errors.New("test reads only files, so it takes no --cluster, --kubeconfig, --context or -A; for the cluster's tool lists, take a snapshot")
		}
		runner, err := flags.runner(cmd.Flags().Changed("vmcp"))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(paths, func(path string) bool { return !manifest.IsTestName(path) }) {
			file, err := settings.Find("")
			if err != nil {
				return err
			}
			runner.OnlyFiles = paths
			paths = append(paths, file.Dir())
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			runner.Judge = g
			runner.Timeout = in.timeout
			return in.test(cmd.Context(), source, runner, flags)
		})
	}
	return cmd
}

func (f *testFlags) runner(hasProgram bool) (runner *vmcptest.Runner, err error) {
	runner = &vmcptest.Runner{}
	runner.Only, err = regexp.Compile(f.run)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	if hasProgram {
		runner.Command, err = child.Parse(f.vmcp, "")
		if err != nil {
			return nil, fmt.Errorf("--vmcp: %w", err)
		}
	}
	return runner, nil
}

func (in *input) test(ctx context.Context, source workspace.Source, runner *vmcptest.Runner, flags *testFlags) error {
	w, err := source.Load(ctx)
	if err != nil {
		return err
	}
	// A signal must not end us before the program has ended, and its files are removed.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	tests, err := runner.Run(ctx, w)
	stop()
	if err != nil {
		return err
	}
	if len(tests.Results) == 0 && !in.allowEmpty {
		return flags.nothingToRun(source.Paths)
	}
	if err := in.print(in.Out, func(p *report.Page) error { return flags.write(p, tests) }); err != nil {
		return err
	}
	switch {
	case tests.Summary.Failed > 0:
		return errFound
	case tests.Summary.NotRun > 0:
		return fmt.Errorf("%s could not run", text.Count(tests.Summary.NotRun, "test"))
	default:
		return nil
	}
}

// nothingToRun keeps a wrong path or pattern from passing for a clean result.
func (f *testFlags) nothingToRun(paths []string) error {
	missing := "*.vmcp-test.yaml file"
	switch {
	case f.run != "":
		missing = "test that matches --run"
	case f.vmcp != "":
		missing = "VirtualMCPServer"
	}
	return fmt.Errorf("found no %s in %s; if that is expected, pass --allow-empty", missing, strings.Join(paths, ", "))
}

func (f *testFlags) write(p *report.Page, tests *report.Tests) error {
	switch f.output.value {
	case "json":
		return report.JSON(p, tests)
	case "junit":
		return tests.JUnit(p)
	case "github":
		tests.GitHub(p)
	default:
		tests.Text(p, f.verbose)
	}
	return nil
}
