package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/webhook"
)

// TestAtNight gives its script a cluster of its own, with the real webhook and its audit, and kubectl, Helm and these commands:
//
//	ready KIND NAME URL     marks a backend of the namespace night as ready at a URL
//	relist NAME FILE        has a served backend list the tools in FILE from now on
//	caught-up               waits until the webhook has seen every write
//	alerts FILE [NAME...]   waits until the webhook's metrics call for exactly these alerts about vMCPs, and writes their text
//
// The webhook judges only dry runs, so what it denies can be stored.
func TestAtNight(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a cluster")
	}
	ctx := context.Background()
	c, err := cluster.Start(ctx, cluster.Options{})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.Stop()) })
	expect.NoError(t, c.CreateNamespace(ctx, "night", nil))
	startKubelet(t, c)
	w, err := c.StartWebhook(ctx, cluster.WebhookOptions{Flags: []string{"--audit-interval=1s", "--max-age=0s"}})
	expect.NoError(t, err)
	expect.NoError(t, c.Register(ctx, w, cluster.Registration{DryRunsOnly: true}))
	helm, err := cluster.Tool(ctx, "helm")
	expect.NoError(t, err)

	p := params("night")
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", c.Kubeconfig)
		env.Setenv("DOCS", filepath.Join(cluster.Root(), "docs"))
		env.Setenv("HOME", env.WorkDir)
		env.Setenv("REDUCED_NOTE", webhook.ReducedNote)
		env.Setenv("PATH", strings.Join([]string{env.Getenv("PATH"), filepath.Dir(c.KubectlPath), filepath.Dir(helm)}, string(os.PathListSeparator)))
		return setup(env)
	}
	p.Cmds["ready"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(c.MarkReady(ctx, args[0], "night", args[1], args[2]))
	}
	p.Cmds["relist"] = func(ts *testscript.TestScript, _ bool, args []string) {
		var tools []json.RawMessage
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &tools))
		servers(ts)[args[0]].SetTools(tools...)
	}
	p.Cmds["caught-up"] = func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(c.WaitForWatches(ctx, w.MetricsURL)) }
	p.Cmds["alerts"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(cluster.Eventually(ctx, func() error {
			names, text, err := alertsOf(ctx, w)
			if !slices.Equal(names, args[1:]) {
				err = errors.Join(err, fmt.Errorf("the alerts are %q", names))
			}
			return errors.Join(err, os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
		}))
	}
	testscript.Run(t, p)
}

// alertsOf fills in the chart's alerts from the webhook's own series. TestAlerts has Prometheus evaluate the rules.
func alertsOf(ctx context.Context, w *cluster.Webhook) (names []string, text string, err error) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	data, err := os.ReadFile(filepath.Join(cluster.Root(), "charts", "vmcp-guard", "files", "alerts.yaml"))
	if err := errors.Join(err, yaml.Unmarshal(data, &file)); err != nil {
		return nil, "", err
	}
	metrics, err := cluster.Scrape(ctx, w.MetricsURL)
	const metric = "vmcp_guard_audit_server_problem"
	for _, rule := range file.Groups[0].Rules {
		for _, series := range metrics[metric] {
			if !strings.Contains(rule.Expr, fmt.Sprintf("%s{cause=%q}", metric, series.Labels["cause"])) {
				continue
			}
			filled := rule.Annotations.Summary + "\n" + rule.Annotations.Description + "\n"
			for name, value := range series.Labels {
				filled = strings.ReplaceAll(filled, "{{ $labels."+name+" }}", value)
			}
			names = append(names, rule.Alert)
			text += filled
		}
	}
	return names, text, err
}
