// Package guard asks vmcp-guard's programs about cases, as a user would, and
// compares their answers with what ToolHive did.
package guard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// The sources of a verdict.
const (
	SourceCLI     = "cli"
	SourceWebhook = "webhook"
)

// A Verdict is what one of vmcp-guard's programs said of a case.
type Verdict struct {
	Source   string
	Findings []Finding
	// Prediction comes from the CLI only.
	Prediction *Prediction
	// Condition is the reason of the vMCP's ToolsVerified condition, from the webhook only.
	Condition string
}

// A Finding is one entry of `check -o json`.
type Finding struct {
	Rule, Level, Namespace, Message string
	Unverified                      bool
}

// A Prediction is one server of `tools -o json`.
type Prediction struct {
	Namespace string
	Outcome   recording.Outcome
	Backends  []struct{ Known bool }
	Doubts    []json.RawMessage
	Tools     []PredictedTool
}

// A PredictedTool is one tool of a Prediction.
type PredictedTool struct {
	Name, Type, Backend, OwnName string
	Annotations                  recording.Hints
}

// from describes the tool's origin as recording.Tool does.
func (t PredictedTool) from() string {
	if t.Type == "backend" {
		return t.Backend + "/" + t.OwnName
	}
	return t.Type
}

// CLI is a built vmcp-guard.
type CLI struct {
	Path string
	// Release is passed as --toolhive-version: see ReleaseFlags.
	Release string
}

// Judge returns the offline verdict on each case, from the declared tools.
// Each case gets a namespace of its own, so that one run covers them all.
func (cli CLI) Judge(ctx context.Context, cases []*recording.Case) ([]Verdict, error) {
	var input bytes.Buffer
	verdicts := make([]Verdict, len(cases))
	byNamespace := map[string]*Verdict{}
	for i, c := range cases {
		namespace := fmt.Sprintf("case-%d", i)
		verdicts[i].Source = SourceCLI
		byNamespace[namespace] = &verdicts[i]
		for _, object := range c.In(namespace).Objects {
			if err := json.NewEncoder(&input).Encode(object); err != nil {
				return nil, err
			}
		}
	}

	var report struct{ Findings []Finding }
	if err := cli.run(ctx, "check", input.Bytes(), &report); err != nil {
		return nil, err
	}
	for _, finding := range report.Findings {
		verdict, ok := byNamespace[finding.Namespace]
		if !ok {
			return nil, fmt.Errorf("a finding belongs to no case: %+v", finding)
		}
		verdict.Findings = append(verdict.Findings, finding)
	}

	var listing struct{ Servers []*Prediction }
	if err := cli.run(ctx, "tools", input.Bytes(), &listing); err != nil {
		return nil, err
	}
	for _, prediction := range listing.Servers {
		byNamespace[prediction.Namespace].Prediction = prediction
	}
	return verdicts, nil
}

func (cli CLI) run(ctx context.Context, command string, input []byte, result any) error {
	const exitDenied = 1
	cmd := exec.CommandContext(ctx, cli.Path, command, "-", "-o", "json")
	cmd.Args = append(cmd.Args, ReleaseFlags(cli.Release)...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if exit.ExitCode() != exitDenied {
			return fmt.Errorf("vmcp-guard %s: %w: %s", command, err, exit.Stderr)
		}
	} else if err != nil {
		return err
	}
	return json.Unmarshal(output, result)
}

// ReleaseFlags tell either program which ToolHive release to assume. A recording that names none is of release.LastRun.
func ReleaseFlags(version string) []string {
	return []string{"--toolhive-version", cmp.Or(version, release.LastRun)}
}
