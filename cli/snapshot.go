package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"

	"vmcp-guard.dev/vmcp-guard/cli/atomicfile"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
)

// snapshotFlags are those of the snapshot command alone.
type snapshotFlags struct {
	file, annotation string
	check            bool
}

func snapshotCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot [PATH...]",
		Short: "Save the backends' tools, for a CI that has no cluster",
		Long: `Save the backends' tools, for --snapshot in a CI that has no cluster.

With --snapshot, a backend that cannot be listed keeps its old entry.
It exits with 1 if a ready backend did not answer, and with 2 if there was nothing to save.
With --check it writes nothing, and exits with 1 if the file is out of date.`,
		Example: `  vmcp-guard snapshot -A --file tools.snapshot.json
  vmcp-guard snapshot deploy/ --backend 'time=stdio:uvx mcp-server-time' --file tools.snapshot.json
  vmcp-guard snapshot deploy/ --check --file tools.snapshot.json
  vmcp-guard snapshot -n team --annotation github`,
	}
	var flags snapshotFlags
	cmd.Flags().StringVar(&flags.file, "file", "", "write to this `file`, not to standard output")
	cmd.Flags().StringVar(&flags.annotation, "annotation", "", "print the tool-definitions annotation of the backend `[NAMESPACE/]NAME`")
	cmd.Flags().BoolVar(&flags.check, "check", false, "write nothing, and fail if the snapshot in --file or --snapshot is out of date")
	cmd.MarkFlagsMutuallyExclusive("check", "annotation")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if flags.check {
			if (flags.file == "") == (in.snapshot == "") && (flags.file == "" || flags.file != in.snapshot) {
				return errors.New("--check needs one snapshot to check: name it with --file")
			}
			in.snapshot = cmp.Or(flags.file, in.snapshot)
		}
		return in.run(paths, func(source workspace.Source, g *judge.Judge) error {
			return in.takeSnapshot(cmd.Context(), source, g.Lists, flags)
		})
	}
	return cmd
}

func (in *input) takeSnapshot(ctx context.Context, source workspace.Source, lists *toolsource.Lister, flags snapshotFlags) error {
	w, err := source.Load(ctx)
	if err != nil {
		return err
	}
	survey, err := lists.Survey(ctx, w, flags.annotation)
	if err != nil {
		return err
	}
	if flags.check {
		return in.checkSnapshot(survey, lists.Saved())
	}

	saved, leftOut := survey.Snapshot(lists.Saved())
	notes := slices.Concat(w.Notes, leftOut)
	data, err := encodeSnapshot(saved, flags.annotation)
	// A client-side kubectl apply keeps a second copy in its last-applied annotation.
	if flags.annotation != "" && len(data) > validation.TotalAnnotationSizeLimitB/2 {
		notes = append(notes, fmt.Sprintf("This is %d KiB. An object's annotations may have %d KiB in all, and a client-side apply stores them twice.",
			len(data)>>10, validation.TotalAnnotationSizeLimitB>>10))
	}
	in.printNotes(notes)
	if err != nil {
		return err
	}
	if flags.file != "" {
		err = atomicfile.Write(flags.file, data)
	} else {
		_, err = in.Out.Write(data)
	}
	if err == nil && survey.HasUnreachable() {
		return errFound
	}
	return err
}

func (in *input) checkSnapshot(survey toolsource.Survey, saved *snapshot.Snapshot) error {
	problems, notes := survey.Compare(saved)
	err := in.print(in.Out, func(p *report.Page) error {
		p.SnapshotCheck(in.snapshot, problems, notes)
		return nil
	})
	if err == nil && len(problems) > 0 {
		return errFound
	}
	return err
}

func (a *app) printNotes(notes []string) {
	_ = a.print(a.Err, func(p *report.Page) error {
		p.Notes(notes)
		return nil
	})
}

func encodeSnapshot(saved *snapshot.Snapshot, annotation string) ([]byte, error) {
	switch {
	case len(saved.Backends) == 0:
		return nil, errors.New("no backend could be listed, so nothing was saved; pass --cluster or --backend")
	case annotation == "":
		data, err := saved.Encode()
		return report.PrintableJSON(data), err
	case len(saved.Backends) > 1:
		return nil, fmt.Errorf("%d different backends are named %q; write NAMESPACE/NAME, or name one overlay", len(saved.Backends), annotation)
	}
	patch, err := saved.Backends[0].Annotation(report.PrintableJSON)
	return []byte(patch), err
}
