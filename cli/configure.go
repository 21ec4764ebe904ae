package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"vmcp-guard.dev/vmcp-guard/cli/advice"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/settings"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
)

// configure sets all that a settings file bears on in a source and a judge, from the file
// and from the flags, which win. It returns the snapshot to read, or "".
//
// With no PATH, the file gives only guardrails, rules and audiences. Its other keys describe
// the repository, and must not stand in for what a cluster runs.
func (in *input) configure(file *settings.File, source *workspace.Source, g *judge.Judge) (snapshot string, err error) {
	g.Settings = in.settings
	g.Settings.Levels = policy.Levels{}
	maps.Copy(g.Settings.Levels, file.Levels)
	maps.Copy(g.Settings.Levels, in.settings.Levels)
	g.Audiences = file.Audiences
	g.Guardrails = in.guardrails.Guardrails
	if g.Guardrails == nil {
		if g.Guardrails, err = file.Guardrails(); err != nil {
			return "", err
		}
	}

	in.configureSource(file, source)
	if !file.Exists() {
		return in.snapshot, nil
	}
	if len(source.Paths) == 0 {
		source.Notes = append(source.Notes, "With no PATH, only the guardrails, rules and audiences of the settings apply.")
		return in.snapshot, nil
	}
	if in.snapshot != "" {
		return in.snapshot, nil
	}
	snapshot, err = file.Snapshot()
	if err == nil && isMissing(snapshot) {
		// The first snapshot is still to be taken. Until then, the backends are unverified.
		source.Notes = append(source.Notes, fmt.Sprintf("The snapshot %s does not exist yet. %s", filepath.ToSlash(snapshot), source.Run.FirstSnapshot()))
		return "", nil
	}
	return snapshot, err
}

// configureSource is the part of configure that bears on which objects are read, and on their release.
func (in *input) configureSource(file *settings.File, source *workspace.Source) {
	source.Release = in.toolhiveVersion.Release
	if len(source.Paths) > 0 {
		source.Release = cmp.Or(source.Release, file.Release)
	}
	source.Files.ExcludeIn = manifest.Patterns{Dir: file.Dir(), Patterns: file.Exclude}
	source.Run = advice.Run{Flags: in.objectFlags(), Backends: in.backends, Snapshot: in.snapshot, Settings: file}
	source.Notes = nil
	if file.Exists() {
		source.Notes = []string{fmt.Sprintf("Using the settings in %s.", file)}
	}
}

// settingsPassedOver returns a note for each settings file that holds where a path is, and is not the one in use.
// Without it, a check from outside a repository would pass in silence over that repository's guardrails.
func settingsPassedOver(source workspace.Source) []string {
	inUse, _ := os.Stat(source.Run.Settings.Path)
	var notes []string
	for _, path := range source.Paths {
		other, err := settings.Beside(path)
		if err != nil || !other.Exists() {
			continue
		}
		if info, _ := os.Stat(other.Path); !os.SameFile(info, inUse) {
			notes = append(notes, fmt.Sprintf("The settings in %s are not used, since they are not in the working directory or above it.", other))
		}
	}
	return text.Distinct(notes)
}

// isMissing reports whether a path is given, and nothing is there.
func isMissing(path string) bool {
	_, err := os.Stat(path)
	return path != "" && errors.Is(err, fs.ErrNotExist)
}
