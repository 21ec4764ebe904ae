// Package advice words the commands that the command line suggests. Each repeats the
// paths and flags of the run that prints it, so that it works as written.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// DefaultSnapshot is the name that we propose for a repository's first snapshot.
const DefaultSnapshot = "tools.snapshot.json"

// A Run is how the command line was told what to read.
type Run struct {
	Paths []string
	// Flags are those that choose the objects, as words.
	Flags []string
	// Backends are the values of --backend.
	Backends []string
	// Snapshot is the one that a flag names, or "".
	Snapshot string
	// Settings may be nil.
	Settings *settings.File
}

// Suggest returns a sentence that starts with a purpose, such as "To see why", and ends in
// a command on the same objects and tool lists. The words are the subcommand and its own flags.
func (r Run) Suggest(purpose string, words ...string) string {
	if r.Snapshot != "" {
		words = slices.Concat(words, []string{"--snapshot", r.Snapshot})
	}
	return r.suggest(purpose, words)
}

func (r Run) suggest(purpose string, words []string) string {
	command := slices.Concat([]string{"vmcp-guard", words[0]}, r.Paths, r.Flags, words[1:])
	isWhole := true
	for _, backend := range r.Backends {
		// A URL or a command may hold a token, so it is never printed.
		if _, source, _ := strings.Cut(backend, "="); strings.HasPrefix(source, "file:") {
			command = append(command, "--backend", backend)
		} else {
			isWhole = false
		}
	}
	verb := "run"
	if slices.Contains(r.Paths, manifest.Stdin) {
		verb = "pipe the same input into"
	}
	if !isWhole {
		verb = "add your --backend flags and " + verb
	}
	return text.Suggest(purpose+", "+verb, command...)
}

// fileFlag returns the words with which the snapshot command writes this run's snapshot.
func (r Run) fileFlag() []string {
	if r.Snapshot == "" && r.Settings != nil && r.Settings.NamesSnapshot() {
		return nil
	}
	return []string{"--file", cmp.Or(r.Snapshot, DefaultSnapshot)}
}

// Refresh says how to save what this run has listed. The flags are further ones of the snapshot command.
func (r Run) Refresh(flags ...string) string {
	return r.suggest("To refresh it", slices.Concat([]string{"snapshot"}, flags, r.fileFlag()))
}

// FirstSnapshot says how to take a snapshot where there is none yet.
func (r Run) FirstSnapshot() string {
	if r.Settings != nil && r.Settings.NamesSnapshot() && r.Settings.NamesBackends() {
		return text.Suggest("To list the backends of the settings, run", "vmcp-guard", "snapshot", "--from-config")
	}
	purpose := "To save the tools that your cluster's backends list"
	if r.fileFlag() != nil {
		purpose += ", for --snapshot"
	}
	return Run{Flags: []string{"-A"}}.suggest(purpose, slices.Concat([]string{"snapshot"}, r.fileFlag()))
}

// AddToSnapshot says how to save the tools of backends that are new or changed. That is asked in
// the pull request which changes them, when no cluster runs them yet, so they must be listed here.
func (r Run) AddToSnapshot(backends []*resolve.Backend) string {
	const notYet = "A cluster cannot list a version that it does not run yet"
	r.Backends = nil
	words := slices.Concat([]string{"snapshot"}, r.fileFlag())
	isConfigured := func(b *resolve.Backend) bool { return r.Settings != nil && r.Settings.HasBackend(b.Namespace, b.Name) }
	if !slices.ContainsFunc(backends, func(b *resolve.Backend) bool { return !isConfigured(b) }) {
		return fmt.Sprintf("%s, so see that backends in %s starts this one. ", notYet, r.Settings) +
			r.suggest("To save what the settings' backends list", append(words, "--from-config"))
	}
	var names []string
	for _, b := range backends {
		names = append(names, b.Name)
	}
	for _, name := range text.Distinct(names) {
		words = append(words, "--backend", name+"=SOURCE")
	}
	return notYet + ", so list it here: SOURCE is its URL, stdio:COMMAND or file:PATH. " + r.suggest("To save that list", words)
}

// Pin says how to pin what a vMCP serves now. Pins are written in files, even if this run read none.
func (r Run) Pin(namespace, name string) string {
	purpose := "To accept this"
	if len(r.Paths) == 0 || slices.Contains(r.Paths, manifest.Stdin) {
		purpose += " in the repository that holds its manifest"
		if len(r.Paths) == 0 {
			r.Flags = slices.DeleteFunc(slices.Clone(r.Flags), func(word string) bool { return word == "-A" })
			r.Flags = append(r.Flags, "--cluster")
			if !slices.Contains(r.Flags, "-n") {
				r.Flags = append(r.Flags, "-n", namespace)
			}
		}
		r.Paths = []string{"."}
	}
	return r.Suggest(purpose, "pin", "--server", namespace+"/"+name)
}
