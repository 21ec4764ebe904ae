// Command bench measures vmcp-guard beside its baselines and prints a Markdown
// table. It fails if a verdict is wrong, never because a goal is missed.
// Arguments after -- go to the webhook.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

type options struct {
	rows         []string
	seed         uint64
	samples      int
	webhookFlags []string
}

// A row is one experiment, on a cluster of its own.
type row struct {
	name    string
	measure func(context.Context, *lab) ([]figure, error)
}

var rows = []row{
	{"quiet", quiet},
	{"small", warmSmall},
	{"large", warmLarge},
	{"denial", denial},
	{"concurrent", concurrent},
	{"cold", cold},
	{"herd", herd},
	{"fleet", fleet},
	{"scale", scale},
	{"many", many},
	{"crowd", crowd},
	{"sync", firstSync},
	{"cli", cli},
	{"audiences", audiences},
	{"fix", fixRow},
}

func rowNames() (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func main() {
	var opts options
	pflag.StringSliceVar(&opts.rows, "rows", rowNames(), "the experiments to run")
	pflag.Uint64Var(&opts.seed, "seed", 1, "picks the tools, schemas and workflows")
	pflag.IntVar(&opts.samples, "samples", 1000, "requests for the small shape; slower work takes a share of this")
	pflag.Parse()
	opts.webhookFlags = pflag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run prints the figures of the rows that worked, even if others did not.
func run(ctx context.Context, opts options, out, progress io.Writer) error {
	for _, name := range opts.rows {
		if !slices.Contains(rowNames(), name) {
			return fmt.Errorf("unknown row %q; the rows are %s", name, strings.Join(rowNames(), ", "))
		}
	}
	if opts.samples < 1 {
		return errors.New("--samples must be at least 1")
	}
	var (
		figures    []figure
		errs       []error
		kubernetes string
	)
	for _, r := range rows {
		if !slices.Contains(opts.rows, r.name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintf(progress, "Measuring %s...\n", r.name)
		l, err := newLab(ctx, opts)
		if err != nil {
			return err
		}
		kubernetes = l.version
		measured, err := r.measure(ctx, l)
		figures = append(figures, measured...)
		if err := errors.Join(err, l.close()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	printReport(out, figures, opts, kubernetes)
	return errors.Join(errs...)
}
