package stdio

import (
	"bufio"
	"bytes"
	"io"
	"os"

	"vmcp-guard.dev/vmcp-guard/cli/child"
)

const maxLineBytes = 32 << 20

// A process is one run of a server, with its streams.
type process struct {
	*child.Process
	stdin  io.WriteCloser
	stdout *os.File
	stderr child.Tail
	// lines is closed when the output ends.
	lines chan []byte
}

func start(command *child.Command) (*process, error) {
	cmd := command.With()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// A pipe of our own stays readable after the process has ended, so no last line is lost.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childEnd.Close() }()
	p := &process{stdin: stdin, stdout: stdout, lines: make(chan []byte)}
	cmd.Stdout = childEnd
	cmd.Stderr = &p.stderr
	p.Process, err = child.Start(cmd)
	if err != nil {
		_ = stdout.Close()
		return nil, err
	}
	go p.readLines()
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
	p.ExitsSoon()
	p.Stop()
	_ = p.stdout.Close()
}
