// Command vmcp-guard gives the webhook's verdicts before a merge, and shows what a vMCP serves.
package main

import (
	"os"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs that kubectl accepts
	"k8s.io/klog/v2"

	"vmcp-guard.dev/vmcp-guard/cli"
)

// version is set by make dist.
var version string

func main() {
	klog.SetLogger(logr.Discard()) // What client-go logs, it also returns.
	os.Exit(cli.Main(os.Args, version, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
