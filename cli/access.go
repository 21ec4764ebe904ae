package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/surface"
)

func accessCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access [PATH...]",
		Short: "Show which vMCPs expose each tool, and to whom",
		Long: `Show which vMCPs expose each tool, and to whom.

An audience is a caller that a vMCP's Cedar policies can tell apart: anyone who is in no group,
a member of each group or role that they name, and each of the audiences in .vmcp-guard.yaml.`,
		Example: `  vmcp-guard access deploy/
  vmcp-guard access deploy/ --tool '*delete*'
  vmcp-guard access -A -o csv > inventory.csv`,
	}
	output := choose(cmd, "output", "o", "the format", "text", "json", "csv", "markdown")
	only := cmd.Flags().String("server", "", "show only the vMCP of this `name`")
	pattern := cmd.Flags().String("tool", "", "show only the tools whose served or own name matches this `glob`, and the composites that run them")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		glob, err := surface.ParseGlob(*pattern)
		if err != nil {
			return fmt.Errorf("--tool: %w", err)
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			w, err := source.Load(cmd.Context())
			if err != nil {
				return err
			}
			servers, err := keepNamed(g.Access(cmd.Context(), w, glob), *only, func(e *report.Exposure) string { return e.Name })
			if err := cmp.Or(err, g.Lists.Err()); err != nil {
				return err
			}
			inventory := report.NewInventory(servers, glob, w.Caveats(), len(w.Unread))
			return cmp.Or(in.print(in.Out, func(p *report.Page) error {
				switch output.value {
				case "json":
					return report.JSON(p, inventory)
				case "csv":
					return inventory.CSV(p)
				case "markdown":
					inventory.Markdown(p)
				default:
					inventory.Text(p)
				}
				return nil
			}), in.requireServers(len(servers), source))
		})
	}
	return cmd
}
