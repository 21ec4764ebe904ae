package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Root is the repository's top directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Tool returns the path of a program that hack/tools.sh knows, such as
// "kubectl" or "helm". The first call on a machine downloads it.
func Tool(ctx context.Context, name string) (string, error) {
	got := Exec(exec.CommandContext(ctx, filepath.Join(Root(), "hack", "tools.sh"), name), "")
	if got.Err != nil {
		return "", fmt.Errorf("cannot get %s; set KUBEBUILDER_ASSETS or go online, then run `make test`: %w", name, got.Err)
	}
	return strings.TrimSpace(got.Stdout), nil
}

var builds sync.Map // path → func() error

// Build compiles a main package, such as "./cmd/webhook", with the race detector
// if this process has it. All suites share the result, which go build keeps up to date.
func Build(ctx context.Context, pkg string) (string, error) {
	return build(ctx, pkg, raceDetector)
}

func build(ctx context.Context, pkg string, race bool) (string, error) {
	flag := "-race=" + strconv.FormatBool(race)
	path := filepath.Join(Root(), "bin", "test", flag[1:], filepath.Base(pkg))
	once, _ := builds.LoadOrStore(path, sync.OnceValue(func() error {
		lock, err := lockFile(path + ".lock")
		if err != nil {
			return err
		}
		defer lock.Close()
		// A debugger's tables would take half of the linker's time.
		cmd := exec.CommandContext(ctx, "go", "build", flag, "-ldflags=-w", "-o", path, pkg)
		cmd.Dir = Root()
		return Exec(cmd, "").Err
	}))
	if err := once.(func() error)(); err != nil {
		return "", fmt.Errorf("building %s: %w", pkg, err)
	}
	return path, nil
}

// lockFile waits for its turn among the suites that run at once. Closing the file ends the turn.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Tether returns a path that runs program and ends it if this process dies.
func (c *Cluster) Tether(program string) (string, error) {
	dir, err := os.MkdirTemp(c.Dir, "bin")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, filepath.Base(program))
	if err := os.Symlink(program, path+".real"); err != nil {
		return "", err
	}
	return path, os.Symlink(filepath.Join(Root(), "test", "cluster", "tether.sh"), path)
}
