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
	"vmcp-guard.dev/vmcp-guard/cli/atomicfile"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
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
		return in.run(paths, func(s *session) error { return s.runSnapshot(cmd.Context(), paths, flags) })
	}
	return cmd
}

func (s *session) runSnapshot(ctx context.Context, paths []string, flags snapshotFlags) error {
	views, notes, err := s.load(ctx, paths)
	if err != nil {
		return err
	}
	listed, err := s.listAll(ctx, views, backendName(flags.annotation))
	if err != nil {
		return err
	}
	if flags.check {
		return s.checkSnapshot(listed)
	}

	saved, leftOut := s.collect(listed)
	notes = append(notes, leftOut...)
	data, err := encodeSnapshot(saved, flags.annotation)
	// A client-side kubectl apply keeps a second copy in its last-applied annotation.
	if flags.annotation != "" && len(data) > validation.TotalAnnotationSizeLimitB/2 {
		notes = append(notes, fmt.Sprintf("This is %d KiB. An object's annotations may have %d KiB in all, and a client-side apply stores them twice.",
			len(data)>>10, validation.TotalAnnotationSizeLimitB>>10))
	}
	s.printNotes(notes)
	if err != nil {
		return err
	}
	if flags.file != "" {
		err = atomicfile.Write(flags.file, data)
	} else {
		_, err = s.Out.Write(data)
	}
	if err == nil && slices.ContainsFunc(listed, func(b listedBackend) bool { return b.unreachable }) {
		return errFound
	}
	return err
}

func (s *session) printNotes(notes []string) {
	_ = s.print(s.Err, func(p *report.Page) error {
		p.Notes(notes)
		return nil
	})
}

// A listedBackend is the outcome of listing one backend.
type listedBackend struct {
	*resolve.Backend
	// entry is nil if it could not be listed, for the reason in whyNot.
	entry       *snapshot.Backend
	whyNot      string
	unreachable bool
}

func (b listedBackend) String() string { return "Backend " + text.Quote(b.Namespace+"/"+b.Name) }

// allBackends returns those of each vMCP, and the members of groups that have none yet.
func (s *session) allBackends(v *view) []*resolve.Backend {
	configs := v.servers()
	served := map[string]bool{}
	for _, config := range configs {
		served[config.VMCP.Group()] = true
	}
	for _, group := range v.groups() {
		if !served[group] {
			standIn := &toolhive.VirtualMCPServer{Spec: toolhive.VMCPSpec{GroupRef: toolhive.GroupRef{Name: group}}}
			configs = append(configs, resolve.VMCP(v.Namespace, standIn))
		}
	}
	var backends []*resolve.Backend
	for _, config := range configs {
		s.lister.route(config, v)
		for i := range config.Backends {
			backends = append(backends, &config.Backends[i])
		}
	}
	return backends
}

// listAll lists every backend, or only those of one name, and returns each once.
func (s *session) listAll(ctx context.Context, views []*view, only backendName) ([]listedBackend, error) {
	var backends []*resolve.Backend
	for _, v := range views {
		backends = append(backends, s.allBackends(v)...)
	}
	backends = slices.DeleteFunc(backends, func(b *resolve.Backend) bool { return only != "" && !only.matches(b.Namespace, b.Name) })
	if len(backends) == 0 {
		return nil, errors.New("found no such backend in any group or vMCP; try -n, -A or a PATH")
	}
	if err := s.lister.err(); err != nil {
		return nil, err
	}

	type version struct {
		snapshot.Key
		snapshot.Identity
	}
	var listed []listedBackend
	positions := map[version]int{}
	for i, c := range s.lister.list(ctx, backends) {
		b := backends[i]
		identity := s.lister.identities[b]
		key := version{snapshot.KeyOf(b), identity}
		if _, seen := positions[key]; !seen {
			positions[key] = len(listed)
			listed = append(listed, listedBackend{Backend: b})
		}
		outcome := &listed[positions[key]]
		switch {
		case outcome.entry != nil:
			// Two vMCPs can show one backend different credentials. The first that is let in counts.
		case c.Evidence != catalog.Live:
			outcome.whyNot = c.Reason
			outcome.unreachable = c.Evidence == catalog.Unreachable
		case b.Changing:
			outcome.whyNot = "the files change it, so the cluster's list may not be its own"
		default:
			entry, err := snapshot.NewBackend(b, identity, c)
			if err != nil {
				return nil, err
			}
			*outcome = listedBackend{Backend: b, entry: entry}
		}
	}
	return listed, s.lister.err()
}

// collect returns the new snapshot, and a note for each backend that could not be listed.
func (s *session) collect(listed []listedBackend) (*snapshot.Snapshot, []string) {
	saved := &snapshot.Snapshot{}
	for _, b := range listed {
		if b.entry != nil {
			saved.Add(b.entry)
		}
	}
	var notes []string
	for _, b := range listed {
		if b.entry != nil {
			continue
		}
		identity := s.lister.identities[b.Backend]
		if twin, _ := saved.Find(b.Backend, identity); twin != nil {
			continue
		}
		fate := "is left out"
		if old := s.lister.saved.EntryToKeep(b.Backend, identity); old != nil {
			saved.Add(old)
			fate = "keeps its old entry"
		}
		notes = append(notes, fmt.Sprintf("%s %s: %s.", b, fate, b.whyNot))
	}
	return saved, text.Distinct(notes)
}

// checkSnapshot says in what ways the snapshot is out of date.
func (s *session) checkSnapshot(listed []listedBackend) error {
	var problems, notes []string
	for _, b := range listed {
		old, whyNot := s.lister.saved.Find(b.Backend, s.lister.identities[b.Backend])
		declared, _ := b.Declared()
		switch {
		case old != nil && b.entry != nil && !old.SameTools(b.entry):
			problems = append(problems, fmt.Sprintf("%s lists other tools than the snapshot has.", b))
		case b.unreachable:
			problems = append(problems, fmt.Sprintf("%s could not be compared: %s.", b, b.whyNot))
		case old != nil:
		case b.entry != nil || !errors.Is(whyNot, snapshot.ErrAbsent) || b.whyNot == notAsked && !declared.Known():
			problems = append(problems, fmt.Sprintf("%s: %v.", b, whyNot))
		default:
			notes = append(notes, fmt.Sprintf("%s is not in the snapshot, and %s.", b, b.whyNot))
		}
	}
	err := s.print(s.Out, func(p *report.Page) error {
		p.SnapshotCheck(s.snapshot, text.Distinct(problems), text.Distinct(notes))
		return nil
	})
	if err == nil && len(problems) > 0 {
		return errFound
	}
	return err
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
