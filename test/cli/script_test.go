package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// update reports whether to rewrite the scripts' expected output. Package fixture defines the flag.
func update() bool { return flag.Lookup("update").Value.String() == "true" }

type commands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// params gives each script a copy of examples/ without the tutorial's repository, and these commands:
//
//	exits CODE PROGRAM ARG...        runs a program, which must exit with that code
//	follow FILE CODE LEAD            runs the command that a message suggests, as it is printed
//	replace FILE OLD NEW             edits a file; \n in either is a line break
//	serve NAME FILE [MODE [HEADER VALUE]]
//	                                 serves the tools in FILE at the URL $NAME
//	stop-serving NAME, hang NAME
//	requests NAME                    asserts that the server was dialled, and no tool called
func params(dir string) testscript.Params {
	return testscript.Params{
		Dir: filepath.Join("testdata", dir), UpdateScripts: update(), RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values["servers"] = map[string]*mcpserver.Backend{}
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			testdata, err := filepath.Abs("testdata")
			env.Setenv("TESTDATA", testdata)
			copied := filepath.Join(env.WorkDir, "examples")
			return errors.Join(err, os.CopyFS(copied, os.DirFS(examples)), os.RemoveAll(filepath.Join(copied, "tutorial")))
		},
		Cmds: commands{
			"exits": exits, "follow": follow, "replace": replace, "serve": serve,
			"stop-serving": func(ts *testscript.TestScript, _ bool, args []string) { servers(ts)[args[0]].Stop() },
			"hang":         func(ts *testscript.TestScript, _ bool, args []string) { servers(ts)[args[0]].Hang() },
			"requests": func(ts *testscript.TestScript, negated bool, args []string) {
				if s := servers(ts)[args[0]]; (s.Requests() == 0) != negated || s.Calls() > 0 {
					ts.Fatalf("%s had %d requests and %d calls", args[0], s.Requests(), s.Calls())
				}
			},
		},
	}
}

func TestOffline(t *testing.T) { testscript.Run(t, params("offline")) }

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func replace(ts *testscript.TestScript, _ bool, args []string) {
	text, old, with := ts.ReadFile(args[0]), strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
	if !strings.Contains(text, old) {
		ts.Fatalf("%s has no %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, with)), 0o600))
}

func servers(ts *testscript.TestScript) map[string]*mcpserver.Backend {
	return ts.Value("servers").(map[string]*mcpserver.Backend)
}

func serve(ts *testscript.TestScript, _ bool, args []string) {
	var options mcpserver.Options
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &options.Tools))
	if len(args) > 2 {
		options.Mode = mcpserver.Mode(args[2])
	}
	if len(args) > 4 {
		options.Headers = map[string]string{args[3]: args[4]}
	}
	server := mcpserver.Start(options)
	ts.Defer(server.Stop)
	ts.Setenv(args[0], server.URL)
	servers(ts)[args[0]] = server
}
