//go:build linux

package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// TestTutorial follows docs/tutorial.md in one shell, block by block:
//
//   - In an sh block, each command must succeed.
//   - In a console block, each command must print what follows it, where "…" stands for any text.
//     It must succeed, unless the next command is "echo $?".
//   - A diff block is an edit that the reader makes. Its first line names the file.
//
// The cluster has no nodes and the tutorial's registry does not exist, so the three
// commands in runClusterCommand are not run exactly as they are printed.
func TestTutorial(t *testing.T) {
	r := newRunnableRelease(t, cluster.Options{})
	reader := &tutorialReader{release: r, shell: startShell(t, cluster.Root(), r.readersEnvironment())}
	blocks := codeBlock.FindAllStringSubmatch(string(readFile(t, cluster.Root(), "docs", "tutorial.md")), -1)
	for _, block := range blocks {
		switch language, text := block[1], block[2]; language {
		case "sh":
			reader.runScript(text)
		case "console":
			reader.runSession(text)
		case "diff":
			reader.edit(text)
		default:
			t.Fatalf("a block of %q would not be tested", language)
		}
	}
	if !reader.installed {
		t.Error("the tutorial does not get as far as the webhook")
	}
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	// firstCommand matches a here-document, or a line with its continuations.
	firstCommand = regexp.MustCompile(`\A(?:.*<<'EOF'\n(?s:.*?)\nEOF|(?:.*\\\n)*.*)\n`)
	prompt       = regexp.MustCompile(`(?m)^\$ `)
)

// readersEnvironment is that of a user with an empty home, Go, git, and kubectl for the release's cluster.
func (r *release) readersEnvironment() []string {
	home := r.t.TempDir()
	writeFile(r.t, filepath.Join(home, ".gitconfig"), []byte("[user]\nname = test\nemail = test@example.com\n"), 0o600)
	bin := filepath.Join(home, "go", "bin")
	expect.NoError(r.t, os.MkdirAll(bin, 0o700))
	expect.NoError(r.t, os.Symlink(r.KubectlPath, filepath.Join(bin, "kubectl")))
	env := append(os.Environ(), "HOME="+home, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "KUBECONFIG="+r.Kubeconfig)
	// Go keeps its settings and caches, which would otherwise move with the home.
	for _, variable := range []string{"GOENV", "GOCACHE", "GOMODCACHE"} {
		value, err := exec.CommandContext(r.t.Context(), "go", "env", variable).Output()
		expect.NoError(r.t, err)
		env = append(env, variable+"="+strings.TrimSpace(string(value)))
	}
	return env
}

// A tutorialReader does what the tutorial says.
type tutorialReader struct {
	*release
	shell     *shell
	installed bool
}

func (r *tutorialReader) runScript(script string) {
	for script != "" {
		command := firstCommand.FindString(script)
		script = script[len(command):]
		if r.runClusterCommand(command) {
			continue
		}
		if output := r.shell.run(command); r.shell.code != 0 {
			r.t.Fatalf("%sexited with %d:\n%s", command, r.shell.code, output)
		}
	}
}

func (r *tutorialReader) runSession(session string) {
	exchanges := prompt.Split(session, -1)[1:]
	for i, exchange := range exchanges {
		command := firstCommand.FindString(exchange)
		shown := exchange[len(command):]
		pattern := `(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + `\z`
		if output := r.shell.run(command); !regexp.MustCompile(pattern).MatchString(output) {
			r.t.Errorf("$ %sThe tutorial shows:\n%sIt printed:\n%s", command, shown, output)
		}
		showsCode := i+1 < len(exchanges) && strings.HasPrefix(exchanges[i+1], "echo $?\n")
		if r.shell.code != 0 && !showsCode {
			r.t.Errorf("%sexited with %d, and the tutorial does not say so", command, r.shell.code)
		}
	}
}

func (r *tutorialReader) edit(diff string) {
	header, hunk, _ := strings.Cut(diff, "\n")
	var before, after strings.Builder
	for line := range strings.Lines(hunk) {
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	path := filepath.Join(strings.TrimSpace(r.shell.run("pwd")), strings.TrimPrefix(header, "--- "))
	text := string(readFile(r.t, path))
	if strings.Count(text, before.String()) != 1 {
		r.t.Fatalf("%s must have this exactly once:\n%sIt has:\n%s", path, &before, text)
	}
	writeFile(r.t, path, []byte(strings.Replace(text, before.String(), after.String(), 1)), 0o600)
}

// runClusterCommand stands in for the registry and the nodes. It reports whether the command needs them.
func (r *tutorialReader) runClusterCommand(command string) bool {
	const registry = "registry.example.com/vmcp-guard"
	switch command = strings.Join(strings.Fields(strings.ReplaceAll(command, "\\\n", "")), " "); command {
	case "make push IMAGE=" + registry:
		pushImage(r.t) // It pushes to a registry on loopback, for this machine's architecture alone.
	case "helm install vmcp-guard charts/vmcp-guard --namespace vmcp-guard --create-namespace --set image.repository=" + registry + " --wait":
		// With no kubelet, --wait would never end. The test starts a pod, and waits for that.
		r.apply("install", "")
		r.serve(1)
		r.expectDenial()
		r.installed = true
	case "helm test vmcp-guard --namespace vmcp-guard --logs":
		r.wantHelmTest(true, "denied")
	default:
		return false
	}
	return true
}
