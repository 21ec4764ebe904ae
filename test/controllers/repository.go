package controllers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// A Repository is a Git repository that lasts as long as its test.
type Repository struct {
	t   *testing.T
	Dir string
}

// NewRepository returns one with no commit.
func NewRepository(t *testing.T) Repository {
	t.Helper()
	r := Repository{t, t.TempDir()}
	r.git("init", "--initial-branch=main")
	return r
}

// URL is where to clone it from.
func (r Repository) URL() string { return "file://" + r.Dir }

// Commit writes files, by their paths, and commits all that is in Dir. It returns a new id even if nothing has changed.
func (r Repository) Commit(files map[string]string) string {
	r.t.Helper()
	for name, text := range files {
		path := filepath.Join(r.Dir, name)
		expect.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(r.t, os.WriteFile(path, []byte(text), 0o600))
	}
	r.git("add", "--all")
	r.git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "--message=Change the tools")
	return strings.TrimSpace(r.git("rev-parse", "HEAD"))
}

func (r Repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir = r.Dir
	// The user's settings could sign commits, and a Git hook's variables lead to another repository.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Stderr = r.t.Output()
	output, err := cmd.Output()
	expect.NoError(r.t, err)
	return string(output)
}
