// Command nodes follows the README on a cluster that has nodes, such as kind, and
// then removes what it made. It runs the kubectl and the helm that are on PATH.
// Arguments after -- go to "helm install".
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

type options struct {
	context, repository string
	helmArgs            []string
}

func parseFlags(args []string) (options, error) {
	var o options
	flags := pflag.NewFlagSet("nodes", pflag.ExitOnError)
	flags.StringVar(&o.context, "context", "", "the kubeconfig context of a cluster that may be disturbed; the current one is never assumed")
	flags.StringVar(&o.repository, "image", "", "a repository that this machine can push to, and the nodes can pull from")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.helmArgs = flags.Args()
	if o.context == "" || o.repository == "" {
		return o, errors.New("name a cluster and a repository, as in: make test-nodes NODES_CONTEXT=kind-kind NODES_IMAGE=localhost:5001/vmcp-guard")
	}
	return o, nil
}

func main() {
	o, err := parseFlags(os.Args[1:])
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		err = run(ctx, o)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "nodes:", err)
		os.Exit(1)
	}
	fmt.Println("\nEvery step passed.")
}

// A step is one thing that a user does, with the checks of its outcome.
type step struct {
	title string
	run   func(context.Context) error
	// needed is set if no later step can run without it.
	needed bool
}

func run(ctx context.Context, o options) (err error) {
	t, err := connect(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.cleanUp(context.WithoutCancel(ctx))) }()

	for _, s := range []step{
		{title: "Push the images", run: t.push, needed: true},
		{title: "Install, and wait", run: t.install, needed: true},
		{title: "The replicas are spread", run: t.checkSpread},
		{title: "helm test", run: t.helmTest},
		{title: "The README's example", run: t.applyReadmeExample},
		{title: "Start the examples' backends", run: t.startBackends, needed: true},
		{title: "The examples", run: t.applyExamples},
		{title: "A review from a pod, and from one whose second container is still starting", run: t.forgeFromPods},
		{title: "An upgrade under a stream of requests", run: t.underStream(t.upgrade)},
		{title: "The new replicas are spread", run: t.checkSpread},
		{title: "A drain under a stream of requests", run: t.underStream(t.drain)},
		{title: "A review from a pod that was deleted by force", run: t.forgeFromDeletedPod},
		{title: "Uninstall", run: t.uninstall},
	} {
		fmt.Printf("\n# %s\n", s.title)
		started := time.Now()
		failure := s.run(ctx)
		if failure == nil {
			fmt.Printf("ok (%s)\n", time.Since(started).Round(time.Second))
			continue
		}
		fmt.Println("FAILED:", failure)
		err = errors.Join(err, fmt.Errorf("the step %q failed", s.title))
		t.describe(ctx)
		if s.needed || ctx.Err() != nil {
			break
		}
	}
	return err
}
