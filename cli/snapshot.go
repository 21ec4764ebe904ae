package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// snapshotFlags are those of the snapshot command alone.
type snapshotFlags struct {
	file, annotation string
	check, prune     bool
}

func snapshotCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot [PATH...]",
		Short: "Save the backends' tools, for a CI that has no cluster",
		Long: `Save the backends' tools, for --snapshot in a CI that has no cluster.

The file keeps every entry that this run does not replace, unless you pass --prune.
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
	cmd.Flags().BoolVar(&flags.prune, "prune", false, "drop the entries of --file that this run did not list")
	cmd.MarkFlagsMutuallyExclusive("check", "annotation", "prune")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if flags.prune && flags.file == "" {
			return errors.New("--prune needs --file")
		}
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
	in.printNotes(w.Caveats()...)
	if flags.check {
		return in.checkSnapshot(survey, lists.Saved())
	}
	saved := survey.Snapshot(lists.Saved())
	if len(saved.Backends) == 0 {
		in.printNotes(survey.Unlisted(saved)...)
		return errors.New("no backend could be listed, so nothing was saved; pass --cluster or --backend")
	}
	out, err := in.openOutput(flags.file)
	if err != nil {
		return err
	}
	var data []byte
	if flags.annotation != "" {
		data, err = in.annotationOf(saved, flags.annotation)
	} else {
		data, err = in.mergeSnapshot(survey, saved, out, flags.prune)
	}
	if err != nil {
		return err
	}
	in.printNotes(survey.Unlisted(saved)...)
	if err := out.write(ctx, data); err != nil {
		return err
	}
	if survey.HasUnreachable() {
		return errFound
	}
	return nil
}

// mergeSnapshot adds to a new snapshot the entries of the output that it does not replace,
// unless they are to be pruned. It returns the output's new content.
func (a *app) mergeSnapshot(survey toolsource.Survey, saved *snapshot.Snapshot, out output, prune bool) ([]byte, error) {
	old := &snapshot.Snapshot{}
	if len(bytes.TrimSpace(out.before)) > 0 {
		var err error
		old, err = snapshot.Read(out.path)
		if err != nil {
			return nil, fmt.Errorf("%w; nothing was written, so remove that file if you mean to replace it", err)
		}
	}
	survey.Supersede(old)
	if prune {
		if dropped := snapshot.Names(old.Without(saved)); len(dropped) > 0 {
			a.printNotes(fmt.Sprintf("Dropping old entries of %s.", text.QuoteAll(dropped)))
		}
	} else {
		for _, e := range old.Backends {
			saved.Add(e)
		}
		if unused := survey.Unused(saved); len(unused) > 0 {
			a.printNotes(fmt.Sprintf("Keeping old entries of %s, which no backend of this run uses. Pass --prune to drop them.", text.QuoteAll(unused)))
		}
	}
	data, err := saved.Encode()
	return report.PrintableJSON(data), err
}

func (a *app) annotationOf(saved *snapshot.Snapshot, name string) ([]byte, error) {
	if len(saved.Backends) > 1 {
		return nil, fmt.Errorf("%d different backends are named %q; write NAMESPACE/NAME, or name one overlay", len(saved.Backends), name)
	}
	patch, err := saved.Backends[0].Annotation(report.PrintableJSON)
	// A client-side kubectl apply keeps a second copy in its last-applied annotation.
	if len(patch) > validation.TotalAnnotationSizeLimitB/2 {
		a.printNotes(fmt.Sprintf("This is %d KiB. An object's annotations may have %d KiB in all, and a client-side apply stores them twice.",
			len(patch)>>10, validation.TotalAnnotationSizeLimitB>>10))
	}
	return []byte(patch), err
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

func (a *app) printNotes(notes ...string) {
	_ = a.print(a.Err, func(p *report.Page) error {
		p.Notes(notes)
		return nil
	})
}
