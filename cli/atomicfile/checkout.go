package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// bounds are the directories in which files may be written. None of their paths has a link.
type bounds struct {
	current   string
	checkouts []string
}

func boundsOf(named []string) (bounds, error) {
	var b bounds
	current, err := os.Getwd()
	if err != nil {
		return b, err
	}
	b.current, err = filepath.EvalSymlinks(current)
	if err != nil {
		return b, err
	}
	for _, path := range named {
		checkout, err := filepath.EvalSymlinks(checkoutOf(b.absolute(path), b.current))
		if err != nil {
			return b, err
		}
		b.checkouts = append(b.checkouts, checkout)
	}
	return b, nil
}

func (b bounds) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(b.current, path)
}

// resolve follows a path's links, and refuses a file that is out of bounds.
func (b bounds) resolve(path string) (string, error) {
	target, err := realPath(b.absolute(path))
	if err == nil && !slices.ContainsFunc(b.checkouts, func(dir string) bool { return isWithin(target, dir) }) {
		err = fmt.Errorf("it leads out of the checkout, to %s", target)
	}
	return target, err
}

// checkoutOf returns the Git checkout around an absolute path. Without one, the current
// directory stands for it, or else the path's own. A link belongs where it is, not where it leads.
func checkoutOf(path, current string) string {
	start := filepath.Dir(path)
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		start = path
	}
	if top := gitCheckoutOf(start); top != "" {
		return top
	}
	// Outside any checkout, a link to a directory is just the user's name for it.
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			return checkoutOf(target, current)
		}
	}
	if isWithin(path, current) && filepath.Dir(current) != current {
		return current
	}
	return filepath.Dir(path)
}

func gitCheckoutOf(dir string) string {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		return dir
	}
	if filepath.Dir(dir) == dir {
		return ""
	}
	return gitCheckoutOf(filepath.Dir(dir))
}

// realPath follows the links to a file that need not exist yet.
func realPath(path string) (string, error) {
	if _, err := os.Lstat(path); err == nil {
		return filepath.EvalSymlinks(path)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(dir, filepath.Base(path)), err
}

func isWithin(path, dir string) bool {
	below, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(below)
}
