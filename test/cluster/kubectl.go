package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Result is what one run of a program printed.
type Result struct {
	Stdout, Stderr string
	// Err is nil if it exited with 0. Otherwise it quotes the command and all of its output.
	Err error
}

// Exec runs a command to its end, with stdin as its input.
func Exec(cmd *exec.Cmd, stdin string) Result {
	var stdout, stderr strings.Builder
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Err: err}
}

// Kubectl runs the real kubectl as the administrator, in the repository's top directory.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) Result {
	cmd := exec.CommandContext(ctx, c.KubectlPath, args...)
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.Dir, "kubectl"), "KUBERC=off")
	return Exec(cmd, stdin)
}

// Apply runs kubectl apply on a manifest, with any further flags.
func (c *Cluster) Apply(ctx context.Context, namespace, manifest string, flags ...string) Result {
	return c.Kubectl(ctx, manifest, append([]string{"apply", "--namespace", namespace, "--filename", "-"}, flags...)...)
}

// Warnings are the warnings that kubectl printed.
func (r Result) Warnings() []string {
	var warnings []string
	for line := range strings.Lines(r.Stderr) {
		if text, ok := strings.CutPrefix(line, "Warning: "); ok {
			warnings = append(warnings, strings.TrimSpace(text))
		}
	}
	return warnings
}

// Denial is the message of the webhook that refused the request, or "".
func (r Result) Denial() string {
	_, message, _ := strings.Cut(r.Stderr, " denied the request: ")
	return strings.TrimSpace(message)
}

// Rules are the ids of the findings in messages, sorted, each once.
func Rules(messages ...string) []string {
	var ids []string
	for _, match := range ruleID.FindAllStringSubmatch(strings.Join(messages, "\n"), -1) {
		ids = append(ids, match[1])
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

var ruleID = regexp.MustCompile(`(?m)(?:^|\s)\[([a-z]+(?:-[a-z]+)+|unverified|exposure|guardrail)\] `)
