package cli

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

// loadAt returns the views of what some paths held at a Git ref, and makes the lister
// use the snapshot as it was then. A path or a snapshot that did not exist yet is no
// error, so that it works in the change that adds them.
func (s *session) loadAt(ctx context.Context, ref string, paths []string) ([]*view, []string, error) {
	temporary, err := os.MkdirTemp("", "vmcp-guard-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	old, err := checkOut(ctx, ref, temporary)
	if err != nil {
		return nil, nil, fmt.Errorf("--against: %w", err)
	}

	var existing []string
	for _, path := range paths {
		relative, inside := old.relative(path)
		if !inside {
			return nil, nil, fmt.Errorf("--against: %s is outside this Git checkout", path)
		}
		if old.has(relative) {
			existing = append(existing, relative)
		}
	}
	if relative, inside := old.relative(s.snapshot); s.snapshot != "" && inside && old.has(relative) {
		s.lister.saved, err = readSnapshot(filepath.Join(old.dir, relative))
		if err != nil {
			return nil, nil, fmt.Errorf("at %s: %w", ref, err)
		}
	}
	if len(existing) == 0 {
		return nil, nil, nil
	}
	s.dir = old.dir
	defer func() { s.dir = "" }()
	views, notes, err := s.load(ctx, existing)
	if err != nil {
		return nil, nil, fmt.Errorf("at %s: %w", ref, err)
	}
	return views, notes, nil
}

// A checkout is a copy of the files of one commit.
type checkout struct {
	// root is the top of the copy, and dir is what the current directory is in it.
	root, dir string
}

// checkOut copies a commit into an empty directory. It changes nothing in the repository.
func checkOut(ctx context.Context, ref, into string) (checkout, error) {
	index := filepath.Join(into, "index")
	top, err := git(ctx, "", index, "rev-parse", "--show-toplevel")
	if err != nil {
		return checkout{}, err
	}
	prefix, err := git(ctx, "", index, "rev-parse", "--show-prefix")
	if err != nil {
		return checkout{}, err
	}
	tree, err := git(ctx, top, index, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return checkout{}, fmt.Errorf("this Git checkout has no commit %q; in a shallow clone, fetch it first", ref)
	}
	root := filepath.Join(into, "files")
	if _, err := git(ctx, top, index, "read-tree", "--no-sparse-checkout", tree); err != nil {
		return checkout{}, err
	}
	if _, err := git(ctx, top, index, "checkout-index", "--all", "--prefix="+filepath.ToSlash(root)+"/"); err != nil {
		return checkout{}, err
	}
	// The paths of Flux and Argo CD start from the directory that has a .git.
	return checkout{root, filepath.Join(root, prefix)}, os.MkdirAll(filepath.Join(root, ".git"), 0o700)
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
func (c checkout) relative(path string) (relative string, inside bool) {
	if current, err := os.Getwd(); err == nil && filepath.IsAbs(path) {
		path, err = filepath.Rel(current, path)
		if err != nil {
			return "", false
		}
	}
	below, err := filepath.Rel(c.root, filepath.Join(c.dir, path))
	return path, err == nil && filepath.IsLocal(below)
}

func (c checkout) has(relative string) bool {
	_, err := os.Stat(filepath.Join(c.dir, relative))
	return !errors.Is(err, fs.ErrNotExist)
}
