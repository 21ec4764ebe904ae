package manifest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

var update = flag.Bool("update", false, "rewrite the last file of each archive in testdata")

// An archive in testdata is a repository. Its last file, "want", describes what is read of it.
// A line "exclude PATTERN" in its comment stands for that flag.
type repository struct {
	*txtar.Archive
	path string
}

func repositories(t *testing.T) []repository {
	paths, err := filepath.Glob("testdata/*.txtar")
	expect.NoError(t, err)
	var found []repository
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		expect.NoError(t, err)
		found = append(found, repository{archive, path})
	}
	return found
}

// read saves each file as edit returns it, and reads them all.
func (r repository) read(t *testing.T, edit func(txtar.File) []byte) *Set {
	t.Helper()
	options := Options{Namespace: "default", NamespaceIsGuess: true, Dir: t.TempDir()}
	for _, file := range append([]txtar.File{{Name: ".git/HEAD"}}, r.Files[:len(r.Files)-1]...) {
		path := filepath.Join(options.Dir, file.Name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, edit(file), 0o600))
	}
	for line := range strings.Lines(string(r.Comment)) {
		if pattern, ok := strings.CutPrefix(strings.TrimSpace(line), "exclude "); ok {
			options.Exclude = append(options.Exclude, pattern)
		}
	}
	set, err := Read([]string{"."}, options)
	expect.NoError(t, err)
	return set
}

func asWritten(file txtar.File) []byte { return file.Data }

// describe writes all that a verdict can rest on, and no line or column.
func describe(set *Set) string {
	var lines []string
	add := func(where string, documents []*Document) {
		for _, d := range documents {
			line := fmt.Sprintf("%s: %s from %s", where, toolhive.RefTo(d.Object), d.Locate(nil).File)
			if d.GuessedNamespace {
				line += ", guessed"
			}
			if labels := d.Object.GetLabels(); len(labels) > 0 {
				line += fmt.Sprint(" ", labels)
			}
			lines = append(lines, strings.TrimSpace(line+" "+yamlfile.Canonical(d.Value(toolhive.SpecPath))))
		}
	}
	for _, ns := range set.Namespaces {
		add(ns.Name, ns.Shared)
		if ns.Release.Known() {
			lines = append(lines, ns.Name+": ToolHive "+ns.Release.Version())
		}
		for _, v := range ns.Variants {
			add(ns.Name+" in "+v.Name, v.Documents)
		}
	}
	add("standalone", set.Standalone)
	for _, u := range set.Unread {
		lines = append(lines, "unread: "+u.File+": "+u.Message)
	}
	for _, note := range set.Notes {
		lines = append(lines, "note: "+note)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

func TestRepositories(t *testing.T) {
	for _, r := range repositories(t) {
		t.Run(filepath.Base(r.path), func(t *testing.T) {
			got, want := describe(r.read(t, asWritten)), &r.Files[len(r.Files)-1].Data
			if *update {
				*want = []byte(got)
				expect.NoError(t, os.WriteFile(r.path, txtar.Format(r.Archive), 0o600))
			}
			if got != string(*want) {
				t.Errorf("got:\n%s\nwant:\n%s", got, *want)
			}
		})
	}
}
