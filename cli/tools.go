package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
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
		return in.run(paths, func(s *session) error {
			views, notes, err := s.load(cmd.Context(), paths)
			if err != nil {
				return err
			}
			tools := s.tools(cmd.Context(), views, notes, *all)
			tools.Servers, err = keepNamed(tools.Servers, *only, func(s *report.Served) string { return s.Name })
			if err != nil {
				return err
			}
			if err := s.lister.err(); err != nil {
				return err
			}
			if *toolName != "" && len(tools.Servers) > 0 && !tools.KeepOnly(*toolName) {
				return fmt.Errorf("no vMCP serves a tool named %q; run without --tool to see the names, or add --all for a tool that is not served", *toolName)
			}
			return cmp.Or(s.print(s.Out, func(p *report.Page) error {
				switch {
				case output.value == "json":
					return report.JSON(p, tools)
				case *toolName != "":
					tools.Definitions(p)
				default:
					tools.Text(p)
				}
				return nil
			}), s.requireServers(len(tools.Servers), paths))
		})
	}
	return cmd
}

func (s *session) tools(ctx context.Context, views []*view, notes []string, withAbsent bool) *report.Tools {
	tools := &report.Tools{Notes: notes}
	for _, j := range s.judge(ctx, views) {
		if !isServer(j.Config) {
			continue
		}
		served := report.NewServed(s.server(&j), j.Surface, j.Starts, withAbsent)
		served.Authorize(j.Policies, s.caller.claims, withAbsent)
		served.VariantKey = j.view.variant.Key
		served.Doubts = j.doubts()
		tools.Servers = append(tools.Servers, served)
	}
	return tools
}

// doubts says what could make the list wrong, other than a backend's evidence.
func (j *judgement) doubts() []string {
	var doubts []string
	if j.unfilled != nil {
		doubts = append(doubts, fmt.Sprintf("Names and visibility rest on %s, which is not filled in.", text.QuoteAll(j.unfilled)))
	}
	for _, missing := range j.Config.Missing {
		doubts = append(doubts, fmt.Sprintf("%s was not found. The operator waits for it.", missing.Ref))
	}
	for _, m := range j.Backends {
		if m.Catalog.Known() && !m.Catalog.Whole() {
			doubts = append(doubts, fmt.Sprintf("The changed MCPToolConfig of %s may let through tools that the old one hid.", text.Quote(m.Name)))
		}
	}
	for _, out := range j.Config.LeftOut {
		doubts = append(doubts, fmt.Sprintf("The vMCP loses %s, because %s.", out.Ref, out.Reason))
	}
	if j.Config.PassesHeaders {
		doubts = append(doubts, "The vMCP passes some of a caller's headers on, so its backends may list other tools to other callers.")
	}
	var contested []string
	for t := range j.Tools {
		if t.UnrankedRival() != nil {
			contested = append(contested, t.Renamed)
		}
	}
	if len(contested) > 0 {
		doubts = append(doubts, fmt.Sprintf("ToolHive %s may serve no tool under %s: several backends have that name, and not all of them are in priorityOrder.",
			j.Config.Release.Version(), text.QuoteAll(text.Distinct(contested))))
	}
	if len(j.Collisions) > 0 && !j.ListFails() {
		doubts = append(doubts, "Some tools collide, and which of them is served can change with each restart.")
	}
	return doubts
}
