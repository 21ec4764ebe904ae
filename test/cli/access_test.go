package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// TestTheGuideToPolicies runs the commands of the guide's example on its manifest,
// and expects every line that the guide shows.
func TestTheGuideToPolicies(t *testing.T) {
	guide, err := os.ReadFile("../../docs/access.md")
	expect.NoError(t, err)
	_, example, _ := strings.Cut(string(guide), "\n## An example\n")
	example, _, _ = strings.Cut(example, "\n## ")
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(example, -1)
	if len(blocks) < 2 {
		t.Fatal("the example needs a manifest and commands")
	}
	var script strings.Builder
	for _, block := range blocks[1:] {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script.WriteString("exits 0 " + command)
			} else {
				fmt.Fprintf(&script, "stdout '^%s$'\n", strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), "'", "''"))
			}
		}
	}
	p := params("")
	p.Dir = t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(p.Dir, "guide.txtar"), []byte(script.String()+"-- oncall.yaml --\n"+blocks[0][1]), 0o600))
	testscript.Run(t, p)
}
