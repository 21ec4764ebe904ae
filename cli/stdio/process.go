package stdio

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	maxLineBytes   = 32 << 20
	maxStderrBytes = 2000
	// gracePeriod is how long a server has to exit after its input ends, and again after a signal.
	gracePeriod = 2 * time.Second
)

// A process is one run of a command.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	// lines is closed when the output ends, and exited when the process has.
	lines  chan []byte
	exited chan struct{}
}

func start(words []string, dir string) (*process, error) {
	// stop ends the command, more gently than a context would.
	cmd := exec.CommandContext(context.Background(), words[0], words[1:]...) //nolint:gosec // The user asked for it on the command line.
	cmd.Dir = dir
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// A pipe of our own stays readable after Wait, so no last line is lost.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childEnd.Close() }()
	p := &process{cmd: cmd, stdin: stdin, stdout: stdout, lines: make(chan []byte), exited: make(chan struct{})}
	cmd.Stdout = childEnd
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = gracePeriod / 4
	isolate(cmd)
	if err := cmd.Start(); err != nil {
		_ = stdout.Close()
		return nil, err
	}
	go p.readLines()
	go func() {
		_ = cmd.Wait() // Only what it listed matters, not how it ended.
		close(p.exited)
	}()
	return p, nil
}

func (p *process) readLines() {
	defer close(p.lines)
	scanner := bufio.NewScanner(p.stdout)
	scanner.Buffer(nil, maxLineBytes)
	for scanner.Scan() {
		p.lines <- bytes.Clone(scanner.Bytes())
	}
}

// stop ends the process and all that it started. It closes the input first, since
// that is what makes docker run -i end its container.
func (p *process) stop() {
	go func() {
		for range p.lines { //nolint:revive // It drains the output, so that the server never blocks on a write.
		}
	}()
	_ = p.stdin.Close()
	if !p.exitsInTime() {
		terminate(p.cmd.Process)
		p.exitsInTime()
	}
	kill(p.cmd.Process)
	p.exitsInTime()
	_ = p.stdout.Close()
}

func (p *process) exitsInTime() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(gracePeriod):
		return false
	}
}

// A tail keeps the last bytes that were written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-maxStderrBytes, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
