package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"vmcp-guard.dev/vmcp-guard/docs"
	"vmcp-guard.dev/vmcp-guard/policy"
)

func explainCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "explain [RULE]",
		Short:             "Print a rule's entry in the manual, or list the rules",
		Example:           "  vmcp-guard explain visibility-missing",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRules("", cobra.ShellCompDirectiveDefault),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listRules()
			}
			id, err := policy.ParseID(args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(a.Out, "%s (%s by default)\n\n%s\n", id, id.Default(), docs.Rule(string(id)))
			return err
		},
	}
}

func (a *app) listRules() error {
	w := tabwriter.NewWriter(a.Out, 0, 0, 3, ' ', 0)
	// Flush reports a failed write.
	_, _ = fmt.Fprintln(w, "RULE\tDEFAULT\tFINDS")
	for _, rule := range policy.Rules() {
		_, _ = fmt.Fprintf(w, "%s\t%s\t%s\n", rule.ID, rule.Default, rule.Summary)
	}
	return w.Flush()
}
