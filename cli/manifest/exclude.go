package manifest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

// Patterns are exclusions whose paths start from one directory.
type Patterns struct {
	Dir      string
	Patterns []string
}

// exclusions are the patterns of --exclude, and those of the settings file.
type exclusions struct {
	patterns []string
	// tops are the paths that the user named. A pattern may start from any of them.
	tops     []string
	anchored Patterns
	files    *tree.Tree
}

func (x exclusions) validate() error {
	for _, pattern := range x.patterns {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return fmt.Errorf("cannot exclude %q: %w", pattern, err)
		}
	}
	return nil
}

// matchPath reports whether a pattern matches a path, or a directory on the way to it from a top.
// The path may lie outside all tops, if something refers to it. It then counts from the current directory.
func (x exclusions) matchPath(path string, moreTops ...string) bool {
	if x.matchAnchored(path) {
		return true
	}
	if len(x.patterns) == 0 {
		return false
	}
	within := false
	for _, top := range slices.Concat(x.tops, moreTops) {
		if below, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(below) {
			within = true
			if matchBelow(x.patterns, top, below) {
				return true
			}
		}
	}
	return !within && matchBelow(x.patterns, "", filepath.Clean(path))
}

// matchAnchored reports whether an anchored pattern matches a path, or a directory on the way to it.
func (x exclusions) matchAnchored(path string) bool {
	patterns := x.anchored.Patterns
	if len(patterns) == 0 {
		return false
	}
	located := filepath.Join(x.files.At(".").RealPath, path)
	if filepath.IsAbs(path) {
		located = filepath.Join(x.files.At(filepath.Dir(path)).RealPath, filepath.Base(path))
	}
	below, err := filepath.Rel(x.files.At(".").Child(x.anchored.Dir).RealPath, located)
	if !filepath.IsLocal(below) {
		// Only a pattern that leaves the directory itself can match what lies outside.
		patterns = slices.DeleteFunc(slices.Clone(patterns), filepath.IsLocal)
	}
	return err == nil && matchBelow(patterns, "", below)
}

func matchBelow(patterns []string, top, below string) bool {
	for ; below != filepath.Dir(below); below = filepath.Dir(below) {
		for _, candidate := range []string{filepath.Base(below), below, filepath.Join(top, below)} {
			for _, pattern := range patterns {
				if matched, _ := filepath.Match(filepath.Clean(pattern), candidate); matched {
					return true
				}
			}
		}
	}
	return false
}

// matchName reports whether a pattern matches a chart's name or a URL, or a URL up to a slash
// or its query. Here a star crosses slashes.
func (x exclusions) matchName(name string) bool {
	return slices.ContainsFunc(slices.Concat(x.patterns, x.anchored.Patterns), func(pattern string) bool {
		expression := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(pattern, "/")), `\*`, ".*")
		matched, _ := regexp.MatchString("^"+expression+"($|[/?])", name)
		return matched
	})
}
