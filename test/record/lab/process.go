package lab

import (
	"bytes"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// quietEnv stops ToolHive's programs from checking for updates and reporting usage.
var quietEnv = []string{"TOOLHIVE_SKIP_UPDATE_CHECK=true", "TOOLHIVE_USAGE_METRICS_ENABLED=false"}

// A process is a running program whose output is kept in memory.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // Callers ask whether it exited, and read why in its log.
		close(p.done)
	}()
	return p, nil
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) clearLog() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output.Reset()
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.done
}

var (
	complaint = regexp.MustCompile(`\b(ERROR|WARN)\b|^panic: `)
	// routine matches what is logged in sound runs too.
	routine = regexp.MustCompile(`the object has been modified|anonymous incoming auth|generating ephemeral`)
	// volatile matches the parts of a line that differ between its repeats.
	volatile = regexp.MustCompile(`^[\d/]+ [\d:]+ |"time":"[^"]*",| (reconcileID|controllerGroup|controllerKind|controller)=\S+`)
)

// complaints returns the distinct errors and warnings in the log that hold substring.
func (p *process) complaints(substring string) []string {
	var lines []string
	for line := range strings.Lines(p.log()) {
		if !complaint.MatchString(line) || routine.MatchString(line) || !strings.Contains(line, substring) {
			continue
		}
		line = strings.TrimSpace(volatile.ReplaceAllString(line, ""))
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
