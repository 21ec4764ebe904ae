// Package cli is the vmcp-guard command. It holds the subcommands and their flags.
// The packages below it load objects and tool lists, judge them, edit files and print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// The exit codes.
const (
	exitOK     = 0
	exitFound  = 1
	exitFailed = 2
)

// errFound ends a command that ran, and has printed what it found.
var errFound = errors.New("found something")

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

type app struct {
	Streams
	version string
}

// Main runs a command line, whose first word is the program, and returns the exit code.
// Without a version, it takes the one that Go recorded.
func Main(args []string, version string, streams Streams) int {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	root := (&app{streams, version}).root()
	root.SetArgs(args[1:])
	// kubectl finds a plugin, and the plugin's completions, by these names.
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "kubectl-vmcp_guard":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl vmcp-guard"}
	case "kubectl_complete-vmcp_guard":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	restoreLists := func() {}
	defer func() { restoreLists() }()
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if output := cmd.Flag("output"); output != nil && output.Value.String() == "json" {
			restoreLists = text.ListInFull()
		}
	}
	err := root.ExecuteContext(context.Background())
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitFound
	default:
		_, _ = fmt.Fprintln(streams.Err, report.Line("error: "+strings.Join(strings.Fields(err.Error()), " ")))
		return exitFailed
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "vmcp-guard",
		Short: "Check ToolHive's Virtual MCP Servers, and show what they serve",
		Long: `Check ToolHive's Virtual MCP Servers (vMCPs), and show what they serve.

A PATH is a file, a directory, a Kustomize directory, or - for standard input.
With no PATH, a command reads the cluster. With --cluster, it lays the files over the cluster.
A repository's settings are in .vmcp-guard.yaml, here or above within the Git checkout. A flag wins over them.`,
		Version:       a.version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	in := &input{app: a}
	in.addFlags(root)
	root.AddCommand(
		initCommand(in),
		checkCommand(in),
		toolsCommand(in),
		accessCommand(in),
		diffCommand(in),
		testCommand(in),
		snapshotCommand(in),
		pinCommand(in),
		explainCommand(a),
		versionCommand(a),
	)
	return root
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.Out, "vmcp-guard version", a.version)
			return err
		},
	}
}

// isTerminal reports whether w shows escape sequences to a person.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// print writes a page that fill has made, or nothing.
func (a *app) print(w io.Writer, fill func(*report.Page) error) error {
	page := &report.Page{Colour: isTerminal(w) && os.Getenv("NO_COLOR") == ""}
	if err := fill(page); err != nil {
		return err
	}
	_, err := page.WriteTo(w)
	return err
}
