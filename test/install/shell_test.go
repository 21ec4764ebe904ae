//go:build linux

package install_test

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// endOfCommand starts the line that follows a command's output, and has its exit code.
const endOfCommand = "end-of-command "

// A shell is one sh that runs commands in turn, so that each finds the
// directory, the variables and the exit code that the last one left.
type shell struct {
	t    *testing.T
	in   io.Writer
	out  *bufio.Reader
	code int
}

func startShell(t *testing.T, dir string, env []string) *shell {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh")
	cmd.Dir, cmd.Env = dir, env
	in, err := cmd.StdinPipe()
	expect.NoError(t, err)
	out, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context kills it.
	return &shell{t: t, in: in, out: bufio.NewReader(out)}
}

// run returns what a terminal would show of a command, and leaves its exit code in s.code.
func (s *shell) run(command string) string {
	s.t.Helper()
	_, err := fmt.Fprintf(s.in, "(exit %d); {\n%s\n} </dev/null; echo %s$?\n", s.code, command, endOfCommand)
	expect.NoError(s.t, err)
	var output strings.Builder
	for {
		line, err := s.out.ReadString('\n')
		if err != nil {
			s.t.Fatalf("the shell ended during %s:\n%s%s", command, &output, line)
		}
		text, code, ended := strings.Cut(line, endOfCommand)
		output.WriteString(text)
		if ended {
			s.code, err = strconv.Atoi(strings.TrimSpace(code))
			expect.NoError(s.t, err)
			return output.String()
		}
	}
}
