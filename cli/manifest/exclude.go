package manifest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// exclusions are the patterns of --exclude.
type exclusions struct {
	patterns []string
	// tops are the paths that the user named. A pattern may start from any of them.
	tops []string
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
	if len(x.patterns) == 0 {
		return false
	}
	within := false
	for _, top := range slices.Concat(x.tops, moreTops) {
		if below, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(below) {
			within = true
			if x.matchBelow(top, below) {
				return true
			}
		}
	}
	return !within && x.matchBelow("", filepath.Clean(path))
}

func (x exclusions) matchBelow(top, below string) bool {
	for ; below != filepath.Dir(below); below = filepath.Dir(below) {
		for _, candidate := range []string{filepath.Base(below), below, filepath.Join(top, below)} {
			for _, pattern := range x.patterns {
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
	return slices.ContainsFunc(x.patterns, func(pattern string) bool {
		expression := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(pattern, "/")), `\*`, ".*")
		matched, _ := regexp.MatchString("^"+expression+"($|[/?])", name)
		return matched
	})
}
