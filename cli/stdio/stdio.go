// Package stdio runs an MCP server that speaks on its standard streams, and makes it
// look like one that speaks streamable HTTP, so that one MCP client serves for both.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/shlex"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

const (
	maxLineBytes   = 32 << 20
	maxStderrBytes = 2000
	// gracePeriod is how long a server has to exit after its input ends, and again after a signal.
	gracePeriod = 2 * time.Second
)

// A Server is one command. It starts on the first request, and runs until Stop.
// It implements http.RoundTripper, for one request at a time.
type Server struct {
	cmd    *exec.Cmd
	stderr tail

	// mu guards the start against Stop.
	mu      sync.Mutex
	stdin   io.WriteCloser
	stdout  *os.File
	stopped bool
	// lines is closed when the output ends, and exited when the process has.
	lines  chan []byte
	exited chan struct{}
}

// New splits a command into words as a shell would, but runs no shell and expands nothing.
func New(command string) (*Server, error) {
	words, err := shlex.Split(command)
	switch {
	case err != nil:
		return nil, errors.New("the command has a quote that is not closed")
	case len(words) == 0:
		return nil, errors.New("the command is empty")
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, errors.New("the command's program was not found, or cannot be run")
	}
	// Stop ends the command, more gently than a context would.
	cmd := exec.CommandContext(context.Background(), words[0], words[1:]...) //nolint:gosec // The user gave it on the command line.
	return &Server{cmd: cmd, lines: make(chan []byte), exited: make(chan struct{})}, nil
}

func failure(reason string) error {
	return &discovery.Failure{Evidence: catalog.Unreachable, Reason: reason}
}

func (s *Server) start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return failure("its command has ended")
	}
	if s.cmd.Process != nil {
		return nil
	}
	stdin, err := s.cmd.StdinPipe()
	if err != nil {
		return err
	}
	// A pipe of our own stays readable after Wait, so no last line is lost.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = childEnd.Close() }()
	s.cmd.Stdout = childEnd
	s.cmd.Stderr = &s.stderr
	s.cmd.WaitDelay = gracePeriod / 4
	isolate(s.cmd)
	if err := s.cmd.Start(); err != nil {
		s.stopped = true
		_ = stdout.Close()
		return failure("its command could not be started")
	}
	s.stdin = stdin
	s.stdout = stdout
	go s.readLines()
	go func() {
		_ = s.cmd.Wait() // Only what it listed matters, not how it ended.
		close(s.exited)
	}()
	return nil
}

func (s *Server) readLines() {
	defer close(s.lines)
	scanner := bufio.NewScanner(s.stdout)
	scanner.Buffer(nil, maxLineBytes)
	for scanner.Scan() {
		s.lines <- bytes.Clone(scanner.Bytes())
	}
}

// A message is the part of JSON-RPC that tells a request, a notification and a response apart.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
}

// RoundTrip sends a request's body as one line, and answers with the line that responds to it.
func (s *Server) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodPost {
		return response(req, http.StatusMethodNotAllowed, nil), nil
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	var sent message
	if err := errors.Join(err, json.Unmarshal(body, &sent)); err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	if _, err := s.stdin.Write(append(bytes.TrimSpace(body), '\n')); err != nil {
		return nil, failure("its command ended without an answer")
	}
	if sent.ID == nil || sent.Method == "" {
		return response(req, http.StatusAccepted, nil), nil
	}
	answer, err := s.await(req.Context(), sent.ID)
	if err != nil {
		return nil, err
	}
	return response(req, http.StatusOK, answer), nil
}

func (s *Server) await(ctx context.Context, id jsontext.Value) ([]byte, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case line, open := <-s.lines:
			if !open {
				return nil, failure("its command ended without an answer")
			}
			// Many servers print a banner or a log among their messages.
			var received message
			if json.Unmarshal(line, &received, jsonutil.Lenient) != nil || received.ID == nil {
				continue
			}
			if received.Method != "" {
				s.answer(received)
			} else if bytes.Equal(received.ID, id) {
				return line, nil
			}
		}
	}
}

// answer responds to the server's own request, so that it does not wait for ever.
func (s *Server) answer(request message) {
	outcome := `"error":{"code":-32601,"message":"Method not found"}`
	if request.Method == "ping" {
		outcome = `"result":{}`
	}
	_, _ = fmt.Fprintf(s.stdin, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, outcome)
}

func response(req *http.Request, status int, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Request: req, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// Stop ends the command and all that it started. It closes the input first, since
// that is what makes docker run -i end its container.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := s.cmd.Process != nil && !s.stopped
	s.stopped = true
	if !running {
		return
	}
	go func() {
		for range s.lines { //nolint:revive // It drains the output, so that the server never blocks on a write.
		}
	}()
	_ = s.stdin.Close()
	if !s.exitsInTime() {
		terminate(s.cmd.Process)
		s.exitsInTime()
	}
	kill(s.cmd.Process)
	s.exitsInTime()
	_ = s.stdout.Close()
}

func (s *Server) exitsInTime() bool {
	select {
	case <-s.exited:
		return true
	case <-time.After(gracePeriod):
		return false
	}
}

// Stderr returns the end of what the command wrote to its standard error.
func (s *Server) Stderr() string {
	s.stderr.mu.Lock()
	defer s.stderr.mu.Unlock()
	return string(s.stderr.data)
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
