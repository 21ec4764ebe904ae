package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxPinBytes leaves room among an object's annotations for the copy that kubectl apply keeps.
const maxPinBytes = validation.TotalAnnotationSizeLimitB * 2 / 5

func pinCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin PATH...",
		Short: "Record in each vMCP's file the tool definitions that it serves now",
		Long: `Record in each vMCP's file the tool definitions that it serves now.

From then on, any difference is a finding of pin-mismatch. It pins every vMCP or none.`,
		Example: `  vmcp-guard pin --cluster deploy/
  vmcp-guard pin deploy/ --snapshot tools.json --server assistant`,
	}
	only := cmd.Flags().String("server", "", "pin only the vMCP of this `name`")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the edits and write nothing")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 || slices.Contains(paths, manifest.Stdin) {
			return errors.New("pin edits files, so it needs a PATH, and cannot take standard input")
		}
		return in.run(paths, func(s *session) error { return s.pin(cmd.Context(), paths, *only, *dryRun) })
	}
	return cmd
}

func (s *session) pin(ctx context.Context, paths []string, only string, dryRun bool) error {
	servers, err := s.serversToPin(ctx, paths, only)
	if err != nil {
		return err
	}
	changes := &manifest.Changes{}
	otherUser := manifest.OtherUsers(paths, s.readOptions())
	pinned := report.Pinned{DryRun: dryRun, Servers: len(servers)}
	for i := range servers {
		j := &servers[i]
		if err := s.addPins(changes, j, otherUser); err != nil {
			return j.cannotPin(err)
		}
		pinned.Tools += len(tooldiff.Tools(j.Surface))
	}
	s.changes = changes
	if err := s.confirmPins(ctx, paths, only); err != nil {
		return err
	}
	if !dryRun {
		if err := changes.Write(); err != nil {
			return err
		}
	}
	pinned.Files = report.Diffs(changes.Files())
	return s.print(s.Out, pinned.Text)
}

// serversToPin judges the vMCPs that the files define, or the ones of one name.
func (s *session) serversToPin(ctx context.Context, paths []string, only string) ([]judgement, error) {
	views, _, err := s.load(ctx, paths)
	if err != nil {
		return nil, err
	}
	servers := slices.DeleteFunc(s.judge(ctx, views), func(j judgement) bool {
		return !isServer(j.config) || j.view.documents[j.config.Root] == nil
	})
	servers, err = keepNamed(servers, only, func(j *judgement) string { return j.config.Root.Name })
	if err != nil {
		return nil, err
	}
	return servers, cmp.Or(s.lister.err(), s.requireServers(len(servers), paths))
}

func (s *session) addPins(changes *manifest.Changes, j *judgement, otherUser func(file string) string) error {
	if err := j.requireCertainTools(); err != nil {
		return err
	}
	pins := j.pins()
	if len(pins) > maxPinBytes {
		return fmt.Errorf("its pins would take %d KiB, and the limit is %d KiB", len(pins)>>10, maxPinBytes>>10)
	}
	if j.Config.VMCP.Annotations[toolhive.PinsAnnotation] == pins {
		return nil
	}
	edit, err := manifest.Annotation(j.view.documents[j.config.Root], toolhive.PinsAnnotation, pins)
	if err != nil {
		return err
	}
	if other := otherUser(edit.File()); other != "" {
		return fmt.Errorf("%s is also part of %s; run pin on a directory that holds both", edit.File(), other)
	}
	return changes.Apply(edit)
}

func (j *judgement) pins() string { return tooldiff.FormatPins(tooldiff.Tools(j.Surface)) }

// requireCertainTools keeps a guess from being pinned, which the cluster would then deny.
func (j *judgement) requireCertainTools() error {
	switch {
	case !j.Starts || j.ListFails() || len(j.Collisions) > 0:
		return errors.New(`it has no settled list of tools; run "vmcp-guard check"`)
	case j.unfilled != nil:
		return fmt.Errorf("its tools rest on %s, which is not filled in", text.QuoteAll(j.unfilled))
	case len(j.Config.Missing) > 0:
		return fmt.Errorf("%s was not found", j.Config.Missing[0].Ref)
	}
	for _, b := range j.Backends {
		if j.Matters(b) && (!b.Catalog.Whole() || b.Catalog.Evidence == catalog.Declared) {
			return fmt.Errorf("backend %s has not been listed as it will run; use --cluster, --snapshot or --backend", text.Quote(b.Name))
		}
	}
	return nil
}

// confirmPins reads the edited files, as overlays that share one may need different pins.
func (s *session) confirmPins(ctx context.Context, paths []string, only string) error {
	servers, err := s.serversToPin(ctx, paths, only)
	for _, j := range servers {
		if j.Config.VMCP.Annotations[toolhive.PinsAnnotation] != j.pins() {
			return j.cannotPin(fmt.Errorf("it shares its file with an overlay that serves other tools; give each overlay a patch that sets the annotation %s to any text, and run pin again", toolhive.PinsAnnotation))
		}
	}
	return err
}

func (j *judgement) cannotPin(cause error) error {
	name := j.config.Root.String()
	if j.view.variant.Name != "" {
		name += " in " + text.Quote(j.view.variant.Name)
	}
	return fmt.Errorf("nothing was written, as %s cannot be pinned: %w", name, cause)
}
