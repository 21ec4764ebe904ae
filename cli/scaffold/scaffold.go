// Package scaffold drafts a repository's first settings file from what the repository holds.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/advice"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Draft is what was found in a directory. Its paths start there.
type Draft struct {
	// Snapshots and Guardrails are the files of each kind. The first is the one to use.
	Snapshots, Guardrails []string
	// GivenRelease is that of --toolhive-version.
	GivenRelease release.Release

	// installed are the releases that the files install.
	installed []release.Release
	servers   int
	// unlisted are the backends that have no tool list.
	unlisted []backend
	unread   []manifest.Unread
	// problems are sentences about files that could not be used.
	problems []string
}

type backend struct{ namespace, name string }

// Search finds the snapshots and the guardrails below a directory, by their content. It follows no link.
func Search(dir string) *Draft {
	d := &Draft{}
	files := tree.New(dir, nil)
	// Errors are passed over, since the reader of manifests reports what may not be read.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && manifest.IsNeverRead(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && tree.IsManifestName(name):
			data, _ := files.At(name).Text()
			d.classify(name, data)
		}
		return nil
	})
	nearestFirst := func(a, b string) int { return cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")) }
	slices.SortStableFunc(d.Snapshots, nearestFirst)
	slices.SortStableFunc(d.Guardrails, nearestFirst)
	return d
}

func (d *Draft) classify(name string, data []byte) {
	if _, err := snapshot.Decode(data); err == nil {
		d.Snapshots = append(d.Snapshots, name)
		return
	}
	isNamedSo := strings.Contains(strings.ToLower(path.Base(name)), "guardrail")
	if !isNamedSo && bytes.Contains(data, []byte("apiVersion")) {
		return // Most files are manifests, which need not be parsed twice.
	}
	set, err := guardrail.Parse(data)
	switch {
	case set != nil:
		d.Guardrails = append(d.Guardrails, name)
	case err != nil && isNamedSo:
		d.problems = append(d.problems, fmt.Sprintf("%s does not load as guardrails, and is not used: %v.", name, err))
	}
}

// Read adds what the manifests tell. If they cannot be read, the draft says so: an exclusion may be the cure.
func (d *Draft) Read(ctx context.Context, source workspace.Source, g *judge.Judge) {
	w, err := source.Load(ctx)
	if err != nil {
		d.problems = append(d.problems, fmt.Sprintf("The manifests could not be read: %v. Correct that file, or add it to exclude.", err))
		return
	}
	d.unread = w.Unread
	seen := map[backend]bool{}
	for _, j := range g.All(ctx, w) {
		if r := j.Config.Release.Release; r.Known() && !slices.Contains(d.installed, r) {
			d.installed = append(d.installed, r)
		}
		if j.IsServer() {
			d.servers++
		}
		for _, b := range j.Backends {
			if key := (backend{b.Namespace, b.Name}); !b.Catalog.Known() && !seen[key] {
				seen[key] = true
				d.unlisted = append(d.unlisted, key)
			}
		}
	}
}

// Found returns a sentence for each thing that was found.
func (d *Draft) Found() []string {
	found := []string{fmt.Sprintf("Found %s.", text.Count(d.servers, "vMCP"))}
	describe := func(what string, files []string) {
		if len(files) > 0 {
			found = append(found, fmt.Sprintf("It takes the %s in %s.", what, files[0]))
		}
		if len(files) > 1 {
			found = append(found, fmt.Sprintf("It can name only one such file, and leaves out %s.", text.Join(files[1:])))
		}
	}
	describe("snapshot", d.Snapshots)
	describe("guardrails", d.Guardrails)
	if n := len(d.unlisted); n > 0 {
		found = append(found, fmt.Sprintf("%s %s no tool list yet.", text.Count(n, "backend"), text.Agree(n, "has", "have")))
	}
	if n := len(d.unread); n > 0 {
		found = append(found, fmt.Sprintf("%s of the repository could not be read. The file lists %s under exclude.", text.Count(n, "part"), text.Agree(n, "it", "them")))
	}
	return append(found, d.problems...)
}

// NextSteps returns what to do next, in the file's directory.
func (d *Draft) NextSteps() []string {
	var steps []string
	if !d.GivenRelease.Known() && len(d.installed) == 0 {
		steps = append(steps, "Set toolhiveVersion to the release that you run.")
	}
	if len(d.unlisted) > 0 {
		steps = append(steps,
			text.Suggest("To take the snapshot from your cluster, run", "vmcp-guard", "snapshot", "-A"),
			text.Suggest("Or with no cluster, fill in backends and run", "vmcp-guard", "snapshot", "--from-config"))
	}
	owned := settings.Name
	if len(d.Guardrails) > 0 {
		owned += " and " + d.Guardrails[0]
	}
	return append(steps,
		text.Suggest("To check the repository, run", "vmcp-guard", "check", "."),
		fmt.Sprintf("Put %s under CODEOWNERS, since a pull request can edit what it is checked against.", owned))
}

// snapshotToName returns the snapshot that was found, or else a name for the first.
func (d *Draft) snapshotToName() string {
	if len(d.Snapshots) > 0 {
		return d.Snapshots[0]
	}
	return advice.DefaultSnapshot
}
