package cli

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// testParams gives each script the files of testdata/test/common, a program in $VMCP, and these commands:
//
//	gone FILE    asserts that the processes whose ids are in the file have ended
//	is-xml FILE
func testParams(dir, program string) testscript.Params {
	p := params(filepath.Join("test", dir))
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		env.Setenv("VMCP", program)
		if err := os.CopyFS(env.WorkDir, os.DirFS("testdata/test/common")); err != nil {
			return err
		}
		return setup(env)
	}
	p.Cmds["gone"] = func(ts *testscript.TestScript, _ bool, args []string) {
		for id := range strings.FieldsSeq(ts.ReadFile(args[0])) {
			// A process that nobody has waited for is still listed, with no command line.
			if command, _ := os.ReadFile("/proc/" + id + "/cmdline"); len(command) > 0 {
				ts.Fatalf("process %s is still running: %q", id, command)
			}
		}
	}
	p.Cmds["is-xml"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(xml.Unmarshal([]byte(ts.ReadFile(args[0])), &struct{}{}))
	}
	return p
}

func TestTestOnTheModel(t *testing.T) { testscript.Run(t, testParams("model", "")) }

func TestTestKeepsTheProgramInItsSandbox(t *testing.T) { testscript.Run(t, testParams("sandbox", "")) }

func TestTestMakesCalls(t *testing.T) { testscript.Run(t, testParams("calls", "fake-vmcp")) }

// TestRealToolHive runs on the program in VMCP, which must be of v0.44.
func TestRealToolHive(t *testing.T) {
	program := os.Getenv("VMCP")
	if program == "" {
		t.Skip("set VMCP to the path of ToolHive's vmcp")
	}
	for _, dir := range []string{"calls", "toolhive"} {
		t.Run(dir, func(t *testing.T) { testscript.Run(t, testParams(dir, program)) })
	}
}

// TestTheGuideToTests holds the guide to the test file that the scripts run, and to the output that they expect.
func TestTheGuideToTests(t *testing.T) {
	guide, err := os.ReadFile("../../docs/test.md")
	expect.NoError(t, err)
	var file strings.Builder
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		file.WriteString(block[1])
	}
	stored, err := os.ReadFile("testdata/test/common/guide/oncall.vmcp-test.yaml")
	expect.NoError(t, err)
	if file.String() != string(stored) {
		t.Errorf("the guide has another test file than the scripts run:\n%s", &file)
	}
	for _, block := range regexp.MustCompile("(?s)```text\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		script, err := os.ReadFile("testdata/test/toolhive/guide.txtar")
		expect.NoError(t, err)
		if !strings.Contains(string(script), block[1]) {
			t.Errorf("guide.txtar does not expect this output:\n%s", block[1])
		}
	}
}
