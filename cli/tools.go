package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
)

func toolsCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [PATH...]",
		Short: "Show the tools that a vMCP's clients would see",
		Example: `  vmcp-guard tools deploy/
  vmcp-guard tools -n team --server assistant --all
  vmcp-guard tools deploy/ --tool files_read_file`,
	}
	output := choose(cmd, "output", "o", "the format", "text", "json")
	all := cmd.Flags().Bool("all", false, "add the hidden, shadowed and dropped tools, each with its reason")
	only := cmd.Flags().String("server", "", "show only the vMCP of this `name`")
	toolName := cmd.Flags().String("tool", "", "show only the tool of this `name`, with its description and schemas")
	in.addClaimsFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			w, err := source.Load(cmd.Context())
			if err != nil {
				return err
			}
			tools := g.Tools(cmd.Context(), w, in.caller.claims, *all)
			tools.Servers, err = keepNamed(tools.Servers, *only, func(s *report.Served) string { return s.Name })
			if err != nil {
				return err
			}
			if err := g.Lists.Err(); err != nil {
				return err
			}
			if *toolName != "" && len(tools.Servers) > 0 && !tools.KeepOnly(*toolName) {
				return fmt.Errorf("no vMCP serves a tool named %q; run without --tool to see the names, or add --all for a tool that is not served", *toolName)
			}
			return cmp.Or(in.print(in.Out, func(p *report.Page) error {
				switch {
				case output.value == "json":
					return report.JSON(p, tools)
				case *toolName != "":
					tools.Definitions(p)
				default:
					tools.Text(p)
				}
				return nil
			}), in.requireServers(len(tools.Servers), source))
		})
	}
	return cmd
}
