package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

func toolsCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tools [PATH...]",
		Short: "Show the tools that a vMCP's clients would see",
		Example: `  vmcp-guard tools deploy/
  vmcp-guard tools -n team --server assistant --all`,
	}
	output := choose(cmd, "output", "o", "the format", "text", "json")
	all := cmd.Flags().Bool("all", false, "add the hidden, shadowed and dropped tools, each with its reason")
	only := cmd.Flags().String("server", "", "show only the vMCP of this `name`")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.run(paths, func(s *session) error {
			scenes, notes, err := s.load(cmd.Context(), paths)
			if err != nil {
				return err
			}
			tools := s.tools(cmd.Context(), scenes, notes, *all)
			if found := len(tools.Servers); *only != "" && found > 0 {
				if tools.Servers = slices.DeleteFunc(tools.Servers, func(s report.Served) bool { return s.Name != *only }); len(tools.Servers) == 0 {
					return fmt.Errorf("found %s, but none named %q", text.Count(found, "vMCP"), *only)
				}
			}
			if err := s.source.unusedAddress(); err != nil {
				return err
			}
			return cmp.Or(s.print(s.Out, func(p *report.Page) error {
				if output.value == "json" {
					return report.JSON(p, tools)
				}
				tools.Text(p)
				return nil
			}), s.requireServers(len(tools.Servers), paths))
		})
	}
	return cmd
}

func (s *session) tools(ctx context.Context, scenes []*scene, notes []string, withAbsent bool) *report.Tools {
	tools := &report.Tools{Notes: notes}
	for _, j := range s.judge(ctx, scenes) {
		if !isServer(j.Config) {
			continue
		}
		served := report.Served{Server: s.server(&j), Outcome: report.Serves, VariantKey: j.scene.variant.Key, Doubts: j.doubts()}
		switch {
		case !j.Starts:
			served.Outcome = report.WontStart
		case j.ListFails():
			served.Outcome = report.ListFails
		case j.Config.Optimizer:
			served.Tools, served.BehindOptimizer = describeAll(j.Listed()), describeAll(j.Reachable())
		default:
			served.Tools = describeAll(j.Listed())
		}
		if withAbsent {
			served.Absent = absent(j.Surface)
		}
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
		doubts = append(doubts, fmt.Sprintf("The operator leaves %s out, for its authentication of type %s.", out.Ref, out.AuthType))
	}
	if len(j.Collisions) > 0 && !j.ListFails() {
		doubts = append(doubts, "Some tools collide, and which of them is served can change with each restart.")
	}
	return doubts
}

func absent(s *surface.Surface) []report.Tool {
	var tools []report.Tool
	add := func(served surface.Served, reason string) {
		if reason != "" {
			tool := describe(served)
			tool.Reason = reason
			tools = append(tools, tool)
		}
	}
	for t := range s.Tools {
		add(surface.Served{Name: t.Name, Hints: t.Hints, Tool: t}, t.Absence())
	}
	for _, c := range s.Composites {
		add(surface.Served{Name: c.Name, Hints: c.Hints, Composite: c}, c.Absence())
	}
	slices.SortStableFunc(tools, func(a, b report.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}

func describeAll(served []surface.Served) []report.Tool {
	tools := make([]report.Tool, len(served))
	for i := range served {
		tools[i] = describe(served[i])
	}
	return tools
}

// alwaysSent are the hints that a vMCP writes out even where nobody set them.
var alwaysSent = catalog.Hints{ReadOnly: catalog.False, Idempotent: catalog.False}

func describe(s surface.Served) report.Tool {
	t := report.Tool{Name: s.Name, Annotations: alwaysSent.With(s.Hints), Type: report.BuiltIn, Declared: s.Hints}
	if s.Tool != nil {
		t.Type, t.Backend, t.OwnName = report.FromBackend, s.Tool.Backend.Name, s.Tool.Listed.Name
	} else if s.Composite != nil {
		t.Type, t.Declared = report.Composite, s.Composite.Annotations.Hints
		for _, a := range catalog.Aspects {
			if t.Declared.Get(a) == catalog.Unset {
				*t.Derived.At(a) = s.Hints.Get(a)
			}
		}
	}
	return t
}
