package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

// A readmeExample is what the README applies under "Guard a cluster", and the denial that it shows.
type readmeExample struct{ manifest, denial string }

var readmeSession = regexp.MustCompile("(?s)\\$ kubectl apply -f - <<EOF\n(.*?)EOF\nError from server \\(Forbidden\\): \\.\\.\\.(.*?)```")

func readReadmeExample() (readmeExample, error) {
	readme, err := os.ReadFile(filepath.Join(cluster.Root(), "README.md"))
	if err != nil {
		return readmeExample{}, err
	}
	match := readmeSession.FindStringSubmatch(string(readme))
	if match == nil {
		return readmeExample{}, errors.New("the README shows no denial of kubectl apply")
	}
	return readmeExample{manifest: match[1], denial: oneLine(match[2])}, nil
}

// oneLine undoes the README's line breaks.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// check returns an error unless kubectl printed the README's denial, and no warning.
func (e readmeExample) check(got cluster.Result) error {
	if oneLine(got.Denial()) != e.denial || len(got.Warnings()) > 0 {
		return fmt.Errorf("the README shows %q, but kubectl printed:\n%s%s", e.denial, got.Stderr, got.Stdout)
	}
	return nil
}

func (t *trial) apply(ctx context.Context, manifest string, flags ...string) cluster.Result {
	return t.command(ctx, manifest, append([]string{"kubectl", "apply", "--namespace", tenant, "--filename", "-"}, flags...)...)
}

func (t *trial) applyReadmeExample(ctx context.Context) error {
	example, err := readReadmeExample()
	if err != nil {
		return err
	}
	got := t.apply(ctx, example.manifest)
	fmt.Print(got.Stderr)
	return example.check(got)
}

// startBackends does the work of ToolHive's operator: one pod serves the declared tools of every backend.
func (t *trial) startBackends(ctx context.Context) error {
	backends, err := t.command(ctx, "", "kubectl", "apply", "--namespace", tenant, "--filename", "examples/backends.yaml", "--output=json").MCPServers()
	if err != nil {
		return err
	}
	list, err := json.Marshal(backends)
	if err != nil {
		return err
	}
	server := t.agentContainer("serve", string(list))
	server.ReadinessProbe = &corev1.Probe{
		ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/report", Port: intstr.FromInt32(serverPort)}},
		TimeoutSeconds: 10,
	}
	if err := t.startPod(ctx, serverPod, server); err != nil {
		return err
	}
	if _, err := t.kubectl(ctx, "wait", "--for=condition=Ready", "pod/"+serverPod, "--namespace", tenant, timeoutFlag); err != nil {
		return err
	}
	var pod corev1.Pod
	if err := t.client.Get(ctx, client.ObjectKey{Namespace: tenant, Name: serverPod}, &pod); err != nil {
		return err
	}
	t.serverURL = "http://" + net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(serverPort))

	operator := cluster.Cluster{Client: t.client}
	for _, b := range backends {
		url := t.serverURL + "/" + b.Name + "/mcp"
		if b.Transport == "sse" {
			url = t.serverURL + "/" + b.Name + "/sse"
		}
		if err := operator.MarkReady(ctx, cluster.MCPServer, tenant, b.Name, url); err != nil {
			return err
		}
	}
	return nil
}

// applyExamples holds each vMCP of examples/ to the verdict that its first sentence gives.
func (t *trial) applyExamples(ctx context.Context) error {
	paths, err := filepath.Glob(filepath.Join(cluster.Root(), "examples", "*.yaml"))
	if err != nil {
		return err
	}
	var wrong []error
	for _, path := range paths {
		if filepath.Base(path) == "backends.yaml" {
			continue
		}
		manifest, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		got := t.apply(ctx, string(manifest))
		fmt.Printf("$ kubectl apply -f examples/%s\n%s%s", filepath.Base(path), got.Stderr, got.Stdout)
		if verdict := verdictOf(got); !strings.HasPrefix(string(manifest), "# "+verdict+".") {
			wrong = append(wrong, fmt.Errorf("%s got the verdict %q", filepath.Base(path), verdict))
		}
	}
	_, err = t.kubectl(ctx, "wait", "--for=condition=ToolsVerified", "virtualmcpserver/support", "--namespace", tenant, timeoutFlag)
	return errors.Join(append(wrong, err)...)
}

func verdictOf(got cluster.Result) string {
	switch {
	case strings.Contains(got.Stderr, webhook.ReducedNote):
		return "Answered without details"
	case got.Denial() != "":
		return "Denied"
	case got.Err != nil:
		return "Failed"
	case len(got.Warnings()) > 0:
		return "Admitted with a warning"
	default:
		return "Admitted"
	}
}
