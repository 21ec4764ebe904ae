//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// repository makes a checkout with the files a, b and c, and a file beside it. It returns edits to the three.
func repository(t *testing.T) []File {
	t.Helper()
	t.Chdir(t.TempDir())
	expect.NoError(t, os.MkdirAll("repo/.git", 0o755))
	expect.NoError(t, os.WriteFile("outside", []byte("old"), 0o644))
	var files []File
	for _, path := range []string{"repo/a", "repo/b", "repo/c"} {
		expect.NoError(t, os.WriteFile(path, []byte("old"), 0o644))
		files = append(files, File{Name: path, Path: path, Before: []byte("old"), After: []byte("new")})
	}
	return files
}

// expectContent takes the content of a, b, c and the file outside, and expects no temporary file.
func expectContent(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, path := range []string{"repo/a", "repo/b", "repo/c", "outside"} {
		data, _ := os.ReadFile(path)
		got = append(got, string(data))
	}
	left, err := filepath.Glob("repo/.vmcp-guard-*")
	expect.NoError(t, err)
	if strings.Join(got, " ") != want || len(left) > 0 {
		t.Errorf("got %q and the temporary files %q, want %q", got, left, want)
	}
}

func relink(path, target string) error { return errors.Join(os.Remove(path), os.Symlink(target, path)) }

func TestOneRefusalLeavesEveryFile(t *testing.T) {
	for _, test := range []struct {
		reason  string
		arrange func(last *File) error
	}{
		{"it is read-only", func(last *File) error { return os.Chmod(last.Path, 0o444) }},
		{"it leads out of the checkout", func(last *File) error { return relink(last.Path, "../outside") }},
		{"it leads out of the checkout", func(last *File) error { last.Path = "repo/up/outside"; return os.Symlink("..", "repo/up") }},
		{"another program has changed it", func(last *File) error { last.Before = []byte("older"); return nil }},
		{"no such file", func(last *File) error { last.Path = "repo/gone"; return nil }},
	} {
		files := repository(t)
		expect.NoError(t, test.arrange(&files[2]))
		for _, named := range []string{"repo", files[2].Path} {
			err := Write(t.Context(), []string{"repo/a", named}, files...)
			expect.Contains(t, fmt.Sprint(err), "nothing was written, as repo/c cannot be replaced: "+test.reason)
			expectContent(t, "old old old old")
		}
	}
}

func TestAnInterruptionLeavesNothing(t *testing.T) {
	files := repository(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect.Contains(t, fmt.Sprint(Write(ctx, []string{"repo"}, files...)), "interrupted, so nothing was written")
	expectContent(t, "old old old old")
}

func TestAFailedRenameSaysWhatWasWritten(t *testing.T) {
	files := repository(t)
	allowed, err := boundsOf([]string{"repo"})
	expect.NoError(t, err)
	prepared := make([]replacement, len(files))
	for i, file := range files {
		prepared[i], err = prepare(file, allowed)
		expect.NoError(t, err)
	}
	expect.NoError(t, os.Remove(prepared[2].temporary))
	expect.Contains(t, fmt.Sprint(commit(prepared)), "repo/c cannot be replaced", "only these were written: repo/a, repo/b")
	expectContent(t, "new new old old")
}

func TestLinksModesAndOwnersStay(t *testing.T) {
	files := repository(t)
	expect.NoError(t, relink("repo/b", "c"))
	expect.NoError(t, os.Symlink("repo", "shortcut"))
	owner := [2]uint32{uint32(os.Getuid()), uint32(os.Getgid())}
	if owner[0] == 0 {
		owner = [2]uint32{1234, 5678}
	}
	expect.NoError(t, os.Chown("repo/a", int(owner[0]), int(owner[1])))
	expect.NoError(t, os.Chmod("repo/a", 0o660))

	expect.NoError(t, Write(t.Context(), []string{"shortcut"}, files[:2]...))
	expectContent(t, "new new new old")
	info, err := os.Stat("repo/a")
	expect.NoError(t, err)
	if stat := info.Sys().(*syscall.Stat_t); info.Mode() != 0o660 || [2]uint32{stat.Uid, stat.Gid} != owner {
		t.Errorf("got mode %v and owner %d:%d", info.Mode(), stat.Uid, stat.Gid)
	}
	_, err = os.Readlink("repo/b")
	expect.NoError(t, err)
}
