package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/scaffold"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
)

func initCommand(in *input) *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIRECTORY]",
		Short: "Write a .vmcp-guard.yaml from what the repository holds",
		Long: `Write a commented .vmcp-guard.yaml from what the repository holds, and say what to do next.

The file goes at the root of the Git checkout, unless you name a directory.
It reads only files, and overwrites none.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			cmd.Flags().Visit(func(flag *pflag.Flag) {
				if flag.Name != "toolhive-version" {
					err = fmt.Errorf("init takes no --%s; edit the file that it writes", flag.Name)
				}
			})
			if err != nil {
				return err
			}
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			} else if top := tree.New("", nil).At(".").Checkout(); top != nil {
				dir = top.Path
			}
			return in.writeSettings(cmd.Context(), dir)
		},
	}
}

func (in *input) writeSettings(ctx context.Context, dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory", dir)
	}
	// A second file below the first would silently switch off the first one's guardrails.
	if existing, _ := settings.Find(dir); existing.Exists() {
		return fmt.Errorf("%s exists already, so nothing was written", filepath.Join(dir, existing.Path))
	}
	draft := scaffold.Search(dir)
	draft.GivenRelease = in.toolhiveVersion.Release

	source, err := in.source([]string{"."})
	if err != nil {
		return err
	}
	source.Files.Dir = dir
	source.Release = draft.GivenRelease
	var options toolsource.Options
	if len(draft.Snapshots) > 0 {
		options.Snapshot = filepath.Join(dir, draft.Snapshots[0])
	}
	lists, err := in.openLists(source, options)
	if err != nil {
		return err
	}
	defer lists.Close()
	draft.Read(ctx, source, &judge.Judge{Lists: lists})

	path := filepath.Join(dir, settings.Name)
	if err := createFile(path, draft.YAML()); err != nil {
		return err
	}
	return in.print(in.Out, func(p *report.Page) error {
		p.Initialized(filepath.ToSlash(path), draft.Found(), draft.NextSteps())
		return nil
	})
}

// createFile writes a file where there is nothing yet, not even a link, or leaves nothing behind.
func createFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // It is for the repository, and the umask applies.
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
