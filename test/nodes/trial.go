package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const (
	// release names the Helm release and its namespace, as in the README.
	release = "vmcp-guard"
	// tenant is the namespace of the examples and of the agent's pods.
	tenant          = "vmcp-guard-tenant"
	replicaSelector = "app.kubernetes.io/name=vmcp-guard,app.kubernetes.io/component=webhook"
	patience        = 5 * time.Minute
)

// A trial is one run on one cluster.
type trial struct {
	options
	client client.Client
	// tag is new for each run, so that no node has the images already.
	tag string
	// workers are the nodes that take ordinary pods.
	workers []corev1.Node
	// serverURL reaches the pod that serves the backends.
	serverURL string
	// undo has the commands that remove what the run has made, oldest first.
	undo [][]string
}

// connect changes nothing. It refuses a cluster on which vmcp-guard or ToolHive is in use.
func connect(ctx context.Context, o options) (*trial, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.WarningHandler = rest.NoWarnings{}
	t := &trial{options: o, tag: fmt.Sprint("nodes-", time.Now().Unix())}
	t.client, err = client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	for _, query := range [][]string{
		{"namespaces", release, tenant, "--ignore-not-found"},
		{"validatingwebhookconfigurations,deployments", "--all-namespaces", "--selector", "app.kubernetes.io/name in (vmcp-guard, toolhive-operator)"},
	} {
		found, err := t.kubectl(ctx, append([]string{"get", "--output=name"}, query...)...)
		if err != nil {
			return nil, err
		}
		if found != "" {
			return nil, fmt.Errorf("context %q is in use, so it is left alone. It has:\n%s", o.context, found)
		}
	}

	var nodes corev1.NodeList
	if err := t.client.List(ctx, &nodes); err != nil {
		return nil, err
	}
	t.workers = slices.DeleteFunc(nodes.Items, func(n corev1.Node) bool {
		return slices.ContainsFunc(n.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule })
	})
	if len(t.workers) == 0 {
		return nil, fmt.Errorf("context %q has no node that takes pods", o.context)
	}
	for _, n := range t.workers {
		fmt.Printf("Node %s: kubelet %s, %s\n", n.Name, n.Status.NodeInfo.KubeletVersion, n.Status.NodeInfo.ContainerRuntimeVersion)
	}
	return t, nil
}

// command runs a program in the repository's top directory. Kubectl and helm get the named context.
func (t *trial) command(ctx context.Context, stdin string, words ...string) cluster.Result {
	args := words[1:]
	switch words[0] {
	case "kubectl":
		args = append([]string{"--context", t.context}, args...)
	case "helm":
		args = append([]string{"--kube-context", t.context, "--namespace", release}, args...)
	}
	cmd := exec.CommandContext(ctx, words[0], args...)
	cmd.Dir = cluster.Root()
	// Helm would let these override the context.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HELM_KUBE") })
	return cluster.Exec(cmd, stdin)
}

func (t *trial) kubectl(ctx context.Context, args ...string) (string, error) {
	got := t.command(ctx, "", append([]string{"kubectl"}, args...)...)
	return got.Stdout, got.Err
}

// show runs a command, and prints it with its output.
func (t *trial) show(ctx context.Context, words ...string) error {
	fmt.Println("$", strings.Join(words, " "))
	got := t.command(ctx, "", words...)
	if got.Err == nil {
		fmt.Print(got.Stderr, got.Stdout)
	}
	return got.Err
}

// describe prints what may explain a failure.
func (t *trial) describe(ctx context.Context) {
	for _, args := range [][]string{
		{"get", "pods", "--output=wide", "--namespace", release},
		{"get", "pods", "--output=wide", "--namespace", tenant},
		{"get", "events", "--field-selector=type=Warning", "--namespace", release},
		{"logs", "--prefix", "--tail=15", "--selector", replicaSelector, "--namespace", release},
	} {
		if err := t.show(ctx, append([]string{"kubectl"}, args...)...); err != nil {
			fmt.Println(err)
		}
	}
}

func (t *trial) atEnd(words ...string) { t.undo = append(t.undo, words) }

func (t *trial) cleanUp(ctx context.Context) (err error) {
	fmt.Println("\n# Clean up")
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	for _, words := range slices.Backward(t.undo) {
		err = errors.Join(err, t.command(ctx, "", words...).Err)
	}
	return err
}

// await polls until check passes. It is for what takes time by nature, such as a pod's start.
func await(ctx context.Context, check func() error) error {
	return cluster.Poll(ctx, 5*time.Second, patience, check)
}
