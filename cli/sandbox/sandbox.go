// Package sandbox runs one vMCP on ToolHive's own program, which the user supplies.
//
// A pull request writes the vMCP. So the program gets a file that is built from an allow-list,
// whose only addresses are those of stand-ins and an issuer on loopback, and it gets nothing
// of the user's directory, home or environment. The program itself is trusted.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/child"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

const (
	loopback = "127.0.0.1"
	keysPath = "/keys"
)

// A Server is a vMCP to run.
type Server struct {
	Config *resolve.Config
	// Policies may be nil.
	Policies *authz.Policies
	StandIns []StandIn
}

// standIns is never empty, because a program with no backend looks for real ones.
func (s Server) standIns() []StandIn {
	if len(s.StandIns) == 0 {
		return []StandIn{{Name: "vmcp-guard-empty"}}
	}
	return s.StandIns
}

// A Sandbox is one run of the program.
type Sandbox struct {
	// VMCP is the configuration file that the program was given.
	VMCP *toolhive.VirtualMCPServer

	// services are the stand-ins and the issuer, at origin. The issuer is nil if callers are anonymous.
	services *http.Server
	origin   string
	issuer   *Issuer
	audience string

	dir     string
	process *child.Process
	output  child.Tail
	url     string
}

// A ProgramError says that the program has ended by itself, or hangs.
type ProgramError struct {
	// Problem is a clause.
	Problem string
	// Output is the end of what the program wrote.
	Output string
}

func (e *ProgramError) Error() string { return e.Problem }

// Start runs a vMCP, and waits until it is ready or ctx ends. If there is no error, the caller must call Stop.
func Start(ctx context.Context, program *child.Command, server Server) (*Sandbox, error) {
	s := &Sandbox{audience: AudienceOf(server.Config.VMCP)}
	if err := s.start(ctx, program, server); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, program *child.Command, server Server) error {
	if err := s.serve(ctx, server); err != nil {
		return err
	}
	config, err := configOf(server, s.origin)
	if err != nil {
		return err
	}
	file, err := config.render(server.Config.VMCP.Standalone)
	if err != nil {
		return err
	}
	s.VMCP, err = readBack(file, server.Config.VMCP)
	if err != nil {
		return err
	}
	if err := s.run(ctx, program, file); err != nil {
		return err
	}
	return s.awaitReady(ctx)
}

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
}

// serve starts the stand-ins and the issuer.
func (s *Sandbox) serve(ctx context.Context, server Server) (err error) {
	mux := http.NewServeMux()
	for i, standIn := range server.standIns() {
		mux.Handle(backendPath(i), standIn.handler())
	}
	if !server.Config.VMCP.IsAnonymous() {
		s.issuer, err = NewIssuer()
		if err != nil {
			return err
		}
		mux.Handle(keysPath, s.issuer)
	}
	listener, err := listen(ctx)
	if err != nil {
		return err
	}
	s.origin = "http://" + listener.Addr().String()
	s.services = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = s.services.Serve(listener) }() // It returns when Stop closes it.
	return nil
}

// run starts the program in an empty directory, with a home of its own.
func (s *Sandbox) run(ctx context.Context, program *child.Command, file []byte) (err error) {
	s.dir, err = os.MkdirTemp("", "vmcp-guard-test-")
	if err != nil {
		return err
	}
	work, home, config := filepath.Join(s.dir, "work"), filepath.Join(s.dir, "home"), filepath.Join(s.dir, "vmcp.yaml")
	if err := errors.Join(os.Mkdir(work, 0o700), os.Mkdir(home, 0o700), os.WriteFile(config, file, 0o600)); err != nil {
		return err
	}
	port, err := freePort(ctx)
	if err != nil {
		return err
	}
	s.url = "http://" + net.JoinHostPort(loopback, port)
	cmd := program.With("serve", "--config", config, "--host", loopback, "--port", port)
	cmd.Dir = work
	cmd.Env = environment(home)
	cmd.Stdout = &s.output
	cmd.Stderr = &s.output
	s.process, err = child.Start(cmd)
	return err
}

func freePort(ctx context.Context) (string, error) {
	listener, err := listen(ctx)
	if err != nil {
		return "", err
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	return strconv.Itoa(address.Port), listener.Close()
}

// environment has nothing of the caller's but PATH. Windows adds SYSTEMROOT by itself.
func environment(home string) []string {
	variables := []string{"PATH=" + os.Getenv("PATH"), "TOOLHIVE_SKIP_UPDATE_CHECK=true", "TOOLHIVE_USAGE_METRICS_ENABLED=false"}
	for _, name := range []string{"HOME", "TMPDIR", "XDG_RUNTIME_DIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMP"} {
		variables = append(variables, name+"="+home)
	}
	return variables
}

// awaitReady waits until the program answers HTTP. It has checked its backends by then.
func (s *Sandbox) awaitReady(ctx context.Context) error {
	for !s.isReady(ctx) {
		if err := s.ending(ctx); err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

func (s *Sandbox) isReady(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode != http.StatusServiceUnavailable
}

// ending returns a *ProgramError if the program has ended, or if ctx has.
func (s *Sandbox) ending(ctx context.Context) error {
	select {
	case <-s.process.Exited():
		return &ProgramError{"the program ended with " + s.process.Status(), s.output.String()}
	case <-ctx.Done():
		return &ProgramError{fmt.Sprintf("the program has not answered, and %v", context.Cause(ctx)), s.output.String()}
	default:
		return nil
	}
}

// Trouble returns a *ProgramError unless the program still answers, within ctx. Ask it after
// each use, so that a crash or a hang is never taken for the vMCP's own answer.
func (s *Sandbox) Trouble(ctx context.Context) error {
	if s.isReady(ctx) {
		return nil
	}
	if ctx.Err() == nil {
		s.process.ExitsSoon()
	}
	return cmp.Or[error](s.ending(ctx), &ProgramError{"the program has stopped answering", s.output.String()})
}

// Issued returns the claims that the program is shown of a caller.
func (s *Sandbox) Issued(claims authz.Claims) authz.Claims {
	return Issued(claims, s.origin, s.audience)
}

// Connect opens a session as the function Connect does. An anonymous vMCP gets no token.
func (s *Sandbox) Connect(ctx context.Context, caller Caller) (_ *Session, err error) {
	token := ""
	if s.issuer != nil {
		token, err = s.issuer.Sign(s.Issued(caller.Claims))
		if err != nil {
			return nil, err
		}
	}
	return Connect(ctx, s.url+"/mcp", token, caller)
}

// Stop ends the program with all that it started, and removes its files.
func (s *Sandbox) Stop() {
	if s.process != nil {
		s.process.Stop()
	}
	if s.services != nil {
		_ = s.services.Close() // Its only client is gone.
	}
	_ = os.RemoveAll(s.dir) // What cannot be removed is in the system's temporary directory.
}
