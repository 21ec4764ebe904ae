package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Checkout is a temporary copy of the files of one commit.
type Checkout struct {
	temporary string
	// root is the top of the copy, and dir is what the current directory is in it.
	root, dir string
}

// CheckOut copies a commit of the current repository, in which it changes nothing. Close the result.
func CheckOut(ctx context.Context, ref string) (*Checkout, error) {
	temporary, err := os.MkdirTemp("", "vmcp-guard-")
	if err != nil {
		return nil, err
	}
	c := &Checkout{temporary: temporary, root: filepath.Join(temporary, "files")}
	if err := c.fill(ctx, ref); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Dir returns what the current directory is in the copy.
func (c *Checkout) Dir() string { return c.dir }

// Close removes the copy.
func (c *Checkout) Close() { _ = os.RemoveAll(c.temporary) }

func (c *Checkout) fill(ctx context.Context, ref string) error {
	index := filepath.Join(c.temporary, "index")
	top, err := git(ctx, "", index, "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	prefix, err := git(ctx, "", index, "rev-parse", "--show-prefix")
	if err != nil {
		return err
	}
	c.dir = filepath.Join(c.root, prefix)
	tree, err := git(ctx, top, index, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return fmt.Errorf("this Git checkout has no commit %q; in a shallow clone, fetch it first", ref)
	}
	if _, err := git(ctx, top, index, "read-tree", "--no-sparse-checkout", tree); err != nil {
		return err
	}
	if _, err := git(ctx, top, index, "checkout-index", "--all", "--prefix="+filepath.ToSlash(c.root)+"/"); err != nil {
		return err
	}
	// The paths of Flux and Argo CD start from the directory that has a .git.
	return os.MkdirAll(filepath.Join(c.root, ".git"), 0o700)
}

// Source returns a source that reads the copy. It leaves out the paths that did not exist
// yet, so that the change which adds them can be compared. That may leave none.
func (c *Checkout) Source(current Source) (Source, error) {
	old := current
	old.Paths = nil
	old.Files.Dir = c.dir
	for _, path := range current.Paths {
		relative, inside := c.relative(path)
		if !inside {
			return Source{}, fmt.Errorf("%s is outside this Git checkout", path)
		}
		if c.has(relative) {
			old.Paths = append(old.Paths, relative)
		}
	}
	return old, nil
}

// File returns the path of a file's copy, or "" if the commit lacks it.
func (c *Checkout) File(path string) string {
	if relative, inside := c.relative(path); path != "" && inside && c.has(relative) {
		return filepath.Join(c.dir, relative)
	}
	return ""
}

// git runs Git in a directory, with an index file of its own, and returns its one line of output.
func git(ctx context.Context, dir, index string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...) //nolint:gosec // The ref follows --end-of-options.
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_INDEX_FILE="+index, "GIT_LFS_SKIP_SMUDGE=1")
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return strings.TrimRight(string(output), "\r\n"), err
}

// relative returns a path as seen from the current directory, and whether the repository contains it.
func (c *Checkout) relative(path string) (relative string, inside bool) {
	if current, err := os.Getwd(); err == nil && filepath.IsAbs(path) {
		path, err = filepath.Rel(current, path)
		if err != nil {
			return "", false
		}
	}
	below, err := filepath.Rel(c.root, filepath.Join(c.dir, path))
	return path, err == nil && filepath.IsLocal(below)
}

func (c *Checkout) has(relative string) bool {
	_, err := os.Stat(filepath.Join(c.dir, relative))
	return !errors.Is(err, fs.ErrNotExist)
}
