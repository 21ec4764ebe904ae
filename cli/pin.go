package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/pin"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

func pinCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin {PATH... | --diff [PATH...]}",
		Short: "Record in each vMCP's file the tool definitions that it serves now",
		Long: `Record in each vMCP's file the tool definitions that it serves now.

From then on, any difference is a finding of pin-mismatch. It pins every vMCP or none.
With --diff it writes nothing, shows how the tools differ from the pins, and exits with 1 if they do.`,
		Example: `  vmcp-guard pin --cluster deploy/
  vmcp-guard pin deploy/ --snapshot tools.json --server assistant
  vmcp-guard pin --diff -n team --server assistant`,
	}
	only := cmd.Flags().String("server", "", "pin only the vMCP of this `[NAMESPACE/]NAME`")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the edits and write nothing")
	diff := cmd.Flags().Bool("diff", false, "show how the served tools differ from the pins; with no PATH, in the cluster")
	cmd.MarkFlagsMutuallyExclusive("diff", "dry-run")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *diff {
			return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
				return in.diffPins(cmd.Context(), source, g, *only)
			})
		}
		if len(paths) == 0 || slices.Contains(paths, manifest.Stdin) {
			return errors.New("pin edits files, so it needs a PATH, and cannot take standard input")
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			return in.pin(cmd.Context(), source, g, *only, *dryRun)
		})
	}
	return cmd
}

// keepToPin applies --server. With a namespace in it, a namesake in another is not pinned unseen.
func keepToPin(servers []judge.Judgement, only string) ([]judge.Judgement, error) {
	return keepNamed(servers, only, func(j *judge.Judgement) string {
		if only == j.Config.Root.Name {
			return only
		}
		return j.View.Name + "/" + j.Config.Root.Name
	})
}

func (in *input) pin(ctx context.Context, source workspace.Source, g *judge.Judge, only string, dryRun bool) error {
	servers, err := pin.Servers(ctx, g, source)
	if err != nil {
		return err
	}
	servers, err = keepToPin(servers, only)
	if err := cmp.Or(err, in.requireServers(len(servers), source)); err != nil {
		return err
	}
	changes, err := pin.Edits(ctx, g, source, servers)
	if err != nil {
		return err
	}
	if !dryRun {
		if err := changes.Write(ctx, source.Paths); err != nil {
			return err
		}
	}
	pinned := report.Pinned{DryRun: dryRun, Notes: source.Notes, Servers: len(servers), Files: report.Diffs(changes.Files())}
	for _, j := range servers {
		pinned.Tools += len(tooldiff.Tools(j.Surface))
	}
	return in.print(in.Out, pinned.Text)
}
