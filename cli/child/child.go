// Package child runs a command that the user gave on the command line, and ends it
// together with all that it started.
package child

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/shlex"
)

// gracePeriod is how long a process has to exit, each time that it is asked to.
const gracePeriod = 2 * time.Second

// A Command is a program, by its absolute path, with its arguments and its directory.
type Command struct {
	words []string
	dir   string
}

// Parse splits a command into words as a shell would, but runs no shell and expands nothing.
// The command is for dir, or for the current directory if that is empty.
// An error never quotes it, since it may hold a token.
func Parse(command, dir string) (*Command, error) {
	words, err := shlex.Split(command)
	switch {
	case err != nil:
		return nil, errors.New("the command has a quote that is not closed")
	case len(words) == 0:
		return nil, errors.New("the command is empty")
	}
	program := words[0]
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = cmp.Or(dir, ".") + string(filepath.Separator) + program
	}
	program, err = exec.LookPath(program)
	if err != nil {
		return nil, errors.New("the command's program was not found, or cannot be run")
	}
	words[0], err = filepath.Abs(program)
	return &Command{words, dir}, err
}

// With prepares one run of the command, with further arguments. It is for Start.
func (c *Command) With(arguments ...string) *exec.Cmd {
	// Stop ends the process, more gently than a context would.
	cmd := exec.CommandContext(context.Background(), c.words[0], slices.Concat(c.words[1:], arguments)...) //nolint:gosec // The user asked for it on the command line.
	cmd.Dir = c.dir
	return cmd
}

// A Process is one run of a command.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a command. The caller must call Stop.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.WaitDelay = gracePeriod / 4
	isolate(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Status says how it ended.
		close(p.exited)
	}()
	return p, nil
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Status says how the process ended, as in "exit status 1". Call it only after it has.
func (p *Process) Status() string { return p.cmd.ProcessState.String() }

// ExitsSoon waits a moment for the process to end, and reports whether it has.
func (p *Process) ExitsSoon() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(gracePeriod):
		return false
	}
}

// Stop asks the process to end, and then kills it and all that it started.
func (p *Process) Stop() {
	terminate(p.cmd.Process)
	p.ExitsSoon()
	kill(p.cmd.Process)
	p.ExitsSoon()
}

// maxTailBytes is how much a Tail keeps.
const maxTailBytes = 2000

// A Tail keeps the last bytes that were written to it. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-maxTailBytes, 0):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
