package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/advice"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// asRecorded names the release on which the cases were recorded.
const asRecorded = "--toolhive-version=" + release.LastRun

func serverOf(c conformance.Case) string {
	return fmt.Sprintf(`{"apiVersion": %q, "kind": "VirtualMCPServer", "metadata": {"name": "vmcp"},
		"spec": {"groupRef": {"name": "team"}, "incomingAuth": {"type": "anonymous"}, "config": %s}}`, cluster.APIVersion, c.Config)
}

// manifestsOf returns a recording as a repository would hold it, with the backends' tools declared.
func manifestsOf(t *testing.T, c conformance.Case) string {
	documents := []string{serverOf(c), fmt.Sprintf("{apiVersion: %s, kind: MCPGroup, metadata: {name: team}}", cluster.APIVersion)}
	for name, tools := range c.Backends {
		declared, err := json.Marshal(tools)
		expect.NoError(t, err)
		documents = append(documents, fmt.Sprintf("{apiVersion: %s, kind: MCPServer, metadata: {name: %q, annotations: {%s: %q}}, spec: {groupRef: {name: team}}}",
			cluster.APIVersion, name, cluster.ToolDefinitions, declared))
	}
	return strings.Join(documents, "\n---\n")
}

func TestCheckFindsWhatAdmissionDoes(t *testing.T) {
	t.Parallel()
	// JSON has its lists in full, and its commands read the same input again.
	defer text.ListInFull()()
	piped := advice.Run{Paths: []string{"-"}, Flags: []string{"--toolhive-version", release.LastRun}}
	for _, c := range conformance.Cases() {
		result, code := runJSON[checked](t, manifestsOf(t, c), "check", "-", asRecorded)
		var got, want []string
		for _, f := range result.Findings {
			got = append(got, fmt.Sprintln(f.Level, f.Rule, f.Field, f.Message, f.Remedy))
		}
		w, v := fixture.FromCase(t, c)
		w.Settings.Levels = nil
		// The command line puts what was not checked after what is wrong.
		var notChecked []string
		for _, f := range w.Review(review.Change{New: v}) {
			f.Root.Name = "vmcp" // The fixture has another name for it.
			line := fmt.Sprintln(f.Level, f.Rule, f.Place.Path, f.Message, strings.TrimSpace(f.Remedy+" "+f.Suggestion(piped.Suggest)))
			if f.Unverified() {
				notChecked = append(notChecked, line)
			} else {
				want = append(want, line)
			}
		}
		want = append(want, notChecked...)
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", c.Name, got, want)
		}
		if right := map[string]bool{"admit": code == 0, "deny": code == 1, "flag": len(got) > 0}; !right[c.Expect] {
			t.Errorf("%s: want %s, got exit code %d and %q", c.Name, c.Expect, code, got)
		}
	}
}

func TestToolsShowsWhatTheRuntimeServed(t *testing.T) {
	t.Parallel()
	type listed struct {
		Servers []struct {
			Outcome string
			Tools   []struct {
				Name, Type, Backend, OwnName string
				Annotations                  catalog.Hints
			}
		}
	}
	for _, c := range conformance.Cases() {
		result, _ := runJSON[listed](t, manifestsOf(t, c), "tools", "-", asRecorded)
		server, got := result.Servers[0], map[string]conformance.Tool{}
		for _, tool := range server.Tools {
			from := tool.Type
			if tool.Type == "backend" {
				from = tool.Backend + "/" + tool.OwnName
			}
			got[tool.Name] = conformance.Tool{From: from, Hints: tool.Annotations}
		}
		if c.Runtime.Outcome != "unstable" && (server.Outcome != c.Runtime.Outcome || !maps.Equal(got, c.Runtime.Tools)) {
			t.Errorf("%s:\n got %s %v\nwant %s %v", c.Name, server.Outcome, got, c.Runtime.Outcome, c.Runtime.Tools)
		}
	}
}

// The webhook lists live backends behind a real API server, and check reads files.
func TestCheckSaysWhatTheRunningWebhookSays(t *testing.T) {
	t.Parallel()
	c, err := shared()
	expect.NoError(t, err)
	ctx, labels, backends := t.Context(), map[string]string{"guarded": "true"}, mcpserver.Listen()
	t.Cleanup(backends.Close)
	var sample []conformance.Case
	for some := range slices.Chunk(conformance.Cases(), 12) {
		r := some[0]
		sample = append(sample, r)
		expect.NoError(t, c.CreateNamespace(ctx, r.Name, labels))
		expect.NoError(t, c.CreateGroup(ctx, r.Name, "team"))
		for name, tools := range r.Backends {
			url := backends.Add(r.Name+"/"+name, mcpserver.Options{Tools: tools}).URL
			expect.NoError(t, c.CreateBackend(ctx, cluster.Backend{Namespace: r.Name, Name: name, Group: "team", URL: url}))
		}
	}
	w, err := c.StartWebhook(ctx, cluster.WebhookOptions{Flags: []string{"--audit-interval=0", "--deadline=25s"}})
	expect.NoError(t, err)
	expect.NoError(t, c.Register(ctx, w, cluster.Registration{NamespaceLabels: labels, TimeoutSeconds: 30}))

	for _, r := range sample {
		var object unstructured.Unstructured
		expect.NoError(t, object.UnmarshalJSON([]byte(serverOf(r))))
		object.SetNamespace(r.Name)
		said, denial := c.DryRunCreate(ctx, &object)
		if apierrors.IsInvalid(denial) {
			continue // the CRD refused it first
		} else if denial != nil {
			said = append(said, denial.Error())
		}
		result, code := runJSON[checked](t, manifestsOf(t, r), "check", "-", asRecorded)
		var rules []string
		for _, f := range result.Findings {
			rules = append(rules, f.Rule)
		}
		slices.Sort(rules)
		if want := cluster.Rules(said...); (code == 1) != (denial != nil) || !slices.Equal(slices.Compact(rules), want) {
			t.Errorf("%s: check exits with %d and finds %v, but the webhook said %q", r.Name, code, result.Findings, said)
		}
	}
}
