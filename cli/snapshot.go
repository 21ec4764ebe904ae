package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"

	"vmcp-guard.dev/vmcp-guard/cli/advice"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/toolsource"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// snapshotFlags are those of the snapshot command alone.
type snapshotFlags struct {
	file, annotation         string
	check, prune, fromConfig bool
}

func snapshotCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot [PATH...]",
		Short: "Save the backends' tools, for a CI that has no cluster",
		Long: `Save the backends' tools, for --snapshot in a CI that has no cluster.

It writes to --file, or else to the snapshot that .vmcp-guard.yaml names, or else to standard output.
Where the settings name a snapshot, a redirection gets nothing unless you pass --file -.
The file keeps every entry that this run does not replace, unless you pass --prune.
It exits with 1 if a ready backend did not answer, and with 2 if there was nothing to save.
With --check it writes nothing, and exits with 1 if the file is out of date.`,
		Example: `  vmcp-guard snapshot -A --file tools.snapshot.json
  vmcp-guard snapshot deploy/ --backend 'time=stdio:uvx mcp-server-time' --file tools.snapshot.json
  vmcp-guard snapshot --from-config
  vmcp-guard snapshot deploy/ --check --file tools.snapshot.json
  vmcp-guard snapshot -n team --annotation github`,
	}
	var flags snapshotFlags
	cmd.Flags().StringVar(&flags.file, "file", "", "write to this `file`, or with - to standard output")
	cmd.Flags().BoolVar(&flags.fromConfig, "from-config", false, "run the commands and dial the URLs under backends in .vmcp-guard.yaml; with no PATH or cluster, read its directory")
	cmd.Flags().StringVar(&flags.annotation, "annotation", "", "print the tool-definitions annotation of the backend `[NAMESPACE/]NAME`")
	cmd.Flags().BoolVar(&flags.check, "check", false, "write nothing, and fail if the snapshot in --file or --snapshot is out of date")
	cmd.Flags().BoolVar(&flags.prune, "prune", false, "drop the entries of --file that this run did not list")
	cmd.MarkFlagsMutuallyExclusive("check", "annotation", "prune")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error { return in.runSnapshot(cmd.Context(), paths, flags) }
	return cmd
}

func (in *input) runSnapshot(ctx context.Context, paths []string, flags snapshotFlags) error {
	file, err := settings.Find("")
	if err != nil {
		return err
	}
	var options toolsource.Options
	flags.file, options.Snapshot, err = in.snapshotFiles(file, flags)
	if err != nil {
		return err
	}
	if flags.fromConfig {
		options.Configured, err = configuredBackends(file)
		if err != nil {
			return err
		}
		if len(paths) == 0 && !in.usesCluster() && !in.allNamespaces {
			paths = []string{file.Dir()}
		}
	}
	source, err := in.source(paths)
	if err != nil {
		return err
	}
	in.configureSource(file, &source)
	lists, err := in.openLists(source, options)
	if err != nil {
		return err
	}
	defer lists.Close()
	return in.takeSnapshot(ctx, source, lists, flags)
}

// snapshotFiles returns the file to write or to check, which is "" for standard output, and the snapshot to read, if any.
func (in *input) snapshotFiles(file *settings.File, flags snapshotFlags) (target, saved string, err error) {
	target, saved = flags.file, in.snapshot
	if target == "" && saved == "" && flags.annotation == "" {
		target, err = file.Snapshot()
		if err != nil || flags.check && isMissing(target) {
			return target, "", err
		}
	}
	if target == "-" {
		target = ""
	}
	switch {
	case flags.prune && target == "":
		return "", "", errors.New("--prune needs --file")
	case !flags.check:
		return target, saved, nil
	case target == "" && saved == "", target != "" && saved != "" && target != saved:
		return "", "", errors.New("--check needs one snapshot to check: name it with --file")
	default:
		return cmp.Or(target, saved), cmp.Or(target, saved), nil
	}
}

func configuredBackends(file *settings.File) (toolsource.Configured, error) {
	if !file.Exists() {
		return toolsource.Configured{}, errors.New("--from-config found no " + settings.Name + " here or above. " + text.Suggest("To write one, run", "vmcp-guard", "init"))
	}
	backends, err := file.Backends()
	if err == nil && len(backends) == 0 {
		err = fmt.Errorf("--from-config found no backends in %s", file)
	}
	return toolsource.Configured{File: file.String(), Backends: backends}, err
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
	if unused := lists.UnusedConfigured(); len(unused) > 0 {
		in.printNotes(fmt.Sprintf("The settings name %s under backends, which this run did not find.", text.QuoteAll(unused)))
	}
	if flags.check {
		return in.checkSnapshot(survey, cmp.Or(lists.Saved(), &snapshot.Snapshot{}), w.Run, flags)
	}
	saved := survey.Snapshot(lists.Saved())
	if len(saved.Backends) == 0 {
		in.printNotes(survey.Unlisted(saved)...)
		ways := "--backend or --from-config"
		if source.Cluster == nil {
			ways = "--cluster, " + ways
		}
		return errors.New("no backend could be listed, so nothing was saved; pass " + ways)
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
	if flags.annotation == "" && out.path != "" && !out.isStream {
		in.printNotes(fmt.Sprintf("Saved %s in %s.", text.Count(len(saved.Backends), "tool list"), out.path))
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
	data = report.PrintableJSON(data)
	if len(data) > yamlfile.MaxFileBytes {
		return nil, fmt.Errorf("nothing was written, since the snapshot could not be read again: %w; take one for each part of the repository", yamlfile.ErrTooLarge)
	}
	return data, err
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

func (in *input) checkSnapshot(survey toolsource.Survey, saved *snapshot.Snapshot, run advice.Run, flags snapshotFlags) error {
	problems, notes := survey.Compare(saved)
	if named, _ := run.Settings.Snapshot(); named != flags.file {
		run.Snapshot = flags.file
	}
	var remedy string
	switch unsaved := survey.Unsaved(saved); {
	case len(unsaved) > 0 && len(run.Paths) > 0:
		remedy = run.AddToSnapshot(unsaved)
	case flags.fromConfig:
		remedy = run.Refresh("--from-config")
	default:
		remedy = run.Refresh()
	}
	err := in.print(in.Out, func(p *report.Page) error {
		p.SnapshotCheck(flags.file, problems, notes, remedy)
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
