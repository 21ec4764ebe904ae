package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

func snapshotCommand(in *input) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot [PATH...]",
		Short: "Save the backends' tools, for a CI that has no cluster",
		Long: `Save the backends' tools, for --snapshot in a CI that has no cluster.

With --snapshot, a backend that cannot be listed keeps its old entry.
It exits with 1 if a ready backend did not answer, and with 2 if there was nothing to save.`,
		Example: `  vmcp-guard snapshot -n team --file tools.snapshot.json
  vmcp-guard snapshot -n team --annotation github`,
	}
	file := cmd.Flags().String("file", "", "write to this `file`, not to standard output")
	annotation := cmd.Flags().String("annotation", "", "print the tool-definitions annotation of the backend `[NAMESPACE/]NAME`")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		return in.run(paths, func(s *session) error {
			scenes, notes, err := s.load(cmd.Context(), paths)
			if err != nil {
				return err
			}
			take := take{Snapshot: snapshot.Snapshot{}, notes: notes}
			var data []byte
			if err = take.list(cmd.Context(), s, scenes, backendName(*annotation)); err == nil {
				data, err = take.encode(*annotation)
			}
			_ = s.print(s.Err, func(p *report.Page) error { p.Notes(take.notes); return nil })
			if err == nil && *file != "" {
				err = os.WriteFile(*file, data, 0o644) //nolint:gosec // it is meant for a repository
			} else if err == nil {
				_, err = s.Out.Write(data)
			}
			if err == nil && take.unanswered {
				return errFound
			}
			return err
		})
	}
	return cmd
}

// A take is a snapshot in the making.
type take struct {
	snapshot.Snapshot
	notes      []string
	unanswered bool
}

// allBackends returns those of each vMCP, and the members of groups that have none yet.
func (s *session) allBackends(sc *scene) []*resolve.Backend {
	configs := slices.DeleteFunc(sc.configs(), func(c *resolve.Config) bool { return !isServer(c) })
	served := map[string]bool{}
	for _, config := range configs {
		served[config.VMCP.Group()] = true
	}
	for _, group := range sc.groups() {
		if !served[group] {
			configs = append(configs, resolve.VMCP(sc.Namespace, &toolhive.VirtualMCPServer{Spec: toolhive.VMCPSpec{GroupRef: toolhive.GroupRef{Name: group}}}))
		}
	}
	var backends []*resolve.Backend
	for _, config := range configs {
		s.source.route(config, sc)
		for i := range config.Backends {
			backends = append(backends, &config.Backends[i])
		}
	}
	return backends
}

// list lists every backend, or only those of one name.
func (t *take) list(ctx context.Context, s *session, scenes []*scene, only backendName) (err error) {
	var backends []*resolve.Backend
	for _, sc := range scenes {
		backends = append(backends, s.allBackends(sc)...)
	}
	backends = slices.DeleteFunc(backends, func(b *resolve.Backend) bool { return only != "" && !only.matches(b.Namespace, b.Name) })
	if len(backends) == 0 {
		return errors.New("found no such backend in any group or vMCP; try -n, -A or a PATH")
	}
	if err := s.source.unusedAddress(); err != nil {
		return err
	}
	// Two vMCPs can show one backend different credentials. The first that is let in counts.
	failed := map[snapshot.Key]catalog.Catalog{}
	for i, c := range s.source.list(ctx, backends) {
		b, key := backends[i], snapshot.KeyOf(backends[i])
		if b.Changing && c.Evidence == catalog.Live {
			c.Reason = "the files change it, so the cluster's list may not be its own"
		}
		if t.Snapshot[key] != nil {
			continue
		} else if c.Evidence != catalog.Live || b.Changing {
			failed[key] = c
			continue
		}
		delete(failed, key)
		if t.Snapshot[key], err = snapshot.NewBackend(b, c); err != nil {
			return err
		}
	}
	var notes []string
	for key, c := range failed {
		fate := "is left out"
		if old := s.source.saved[key]; old != nil {
			t.Snapshot[key], fate = old, "keeps its old entry"
		}
		t.unanswered = t.unanswered || c.Evidence == catalog.Unreachable
		notes = append(notes, fmt.Sprintf("Backend %s %s: %s.", text.Quote(key.Namespace+"/"+key.Name), fate, c.Reason))
	}
	t.notes = append(t.notes, distinct(notes)...)
	return nil
}

func (t *take) encode(annotation string) ([]byte, error) {
	switch {
	case len(t.Snapshot) == 0:
		return nil, errors.New("no backend could be listed, so nothing was saved")
	case annotation == "":
		data, err := t.Encode()
		return report.PrintableJSON(data), err
	case len(t.Snapshot) > 1:
		return nil, fmt.Errorf("%d backends are named %q; write NAMESPACE/NAME", len(t.Snapshot), annotation)
	}
	entry := slices.Collect(maps.Values(t.Snapshot))[0]
	patch, err := entry.Annotation(report.PrintableJSON)
	// kubectl apply keeps a second copy in its last-applied annotation.
	if len(patch) > validation.TotalAnnotationSizeLimitB/2 {
		t.notes = append(t.notes, fmt.Sprintf("This is %d KiB. An object's annotations may have %d KiB in all, and a client-side apply stores them twice.",
			len(patch)>>10, validation.TotalAnnotationSizeLimitB>>10))
	}
	return []byte(patch), err
}
