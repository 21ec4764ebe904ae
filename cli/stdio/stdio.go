// Package stdio runs an MCP server that speaks on its standard streams, and makes it
// look like one that speaks streamable HTTP, so that one MCP client serves for both.
package stdio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/child"
	"vmcp-guard.dev/vmcp-guard/discovery"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// A Server is one command. It runs from the first request after Begin until Stop.
// It implements http.RoundTripper, and sends one request at a time.
type Server struct {
	command *child.Command
	// turn is held for the length of a request.
	turn sync.Mutex

	mu sync.Mutex
	// latest is the last run of the command, or nil.
	latest *process
	// running is set while latest may take requests, and allowed between Begin and Stop.
	running, allowed bool
}

// New takes a command as child.Parse does.
func New(command, dir string) (*Server, error) {
	parsed, err := child.Parse(command, dir)
	if err != nil {
		return nil, err
	}
	return &Server{command: parsed}, nil
}

func failure(reason string) error {
	return &discovery.Failure{Evidence: catalog.Unreachable, Reason: reason}
}

var errEnded = failure("its command ended without an answer")

// Begin lets the next request start the command.
func (s *Server) Begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allowed = true
}

func (s *Server) process() (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.allowed {
		return nil, failure("its command has ended")
	}
	if !s.running {
		started, err := start(s.command)
		if err != nil {
			return nil, failure("its command could not be started")
		}
		s.latest = started
		s.running = true
	}
	return s.latest, nil
}

// Stop ends the command and all that it started.
func (s *Server) Stop() { s.endProcess(false) }

func (s *Server) endProcess(mayStartAgain bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running {
		s.latest.stop()
	}
	s.running = false
	s.allowed = s.allowed && mayStartAgain
}

// Stderr returns the end of what the command's last run wrote to its standard error.
func (s *Server) Stderr() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		return ""
	}
	return s.latest.stderr.String()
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
	s.turn.Lock()
	defer s.turn.Unlock()
	p, err := s.process()
	if err != nil {
		return nil, err
	}
	answer, err := p.exchange(req.Context(), body, sent)
	switch {
	case errors.Is(err, errEnded) && sent.Method == "server/discover":
		// Some older servers exit at a method that they do not know. The handshake gets a new process.
		s.endProcess(true)
		return response(req, http.StatusBadRequest, nil), nil
	case err != nil:
		return nil, err
	case answer == nil:
		return response(req, http.StatusAccepted, nil), nil
	default:
		return response(req, http.StatusOK, answer), nil
	}
}

// exchange returns nil for a message that needs no answer.
func (p *process) exchange(ctx context.Context, body []byte, sent message) ([]byte, error) {
	if _, err := p.stdin.Write(append(bytes.TrimSpace(body), '\n')); err != nil {
		return nil, errEnded
	}
	if sent.ID == nil || sent.Method == "" {
		return nil, nil
	}
	return p.await(ctx, sent.ID)
}

func (p *process) await(ctx context.Context, id jsontext.Value) ([]byte, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case line, open := <-p.lines:
			if !open {
				return nil, errEnded
			}
			// Many servers print a banner or a log among their messages.
			var received message
			if json.Unmarshal(line, &received, jsonutil.Lenient) != nil || received.ID == nil {
				continue
			}
			if received.Method != "" {
				p.answer(received)
			} else if bytes.Equal(received.ID, id) {
				return line, nil
			}
		}
	}
}

// answer responds to the server's own request, so that it does not wait for ever.
func (p *process) answer(request message) {
	reply := `"error":{"code":-32601,"message":"Method not found"}`
	if request.Method == "ping" {
		reply = `"result":{}`
	}
	_, _ = fmt.Fprintf(p.stdin, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, reply)
}

func response(req *http.Request, status int, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Request: req, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
