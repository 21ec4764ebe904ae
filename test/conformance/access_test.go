package conformance_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// An accessCase is a recording of what each caller got from a vMCP with Cedar policies.
type accessCase struct {
	Name    string            `json:"name"`
	Release string            `json:"release"`
	Objects []json.RawMessage `json:"objects"`
	Runtime struct {
		Outcome string `json:"outcome"`
		Callers []struct {
			// Claims are null for the anonymous caller.
			Claims authz.Claims `json:"claims"`
			Tools  []string     `json:"tools"`
		} `json:"callers"`
	} `json:"runtime"`
}

func (c *accessCase) report(t *testing.T) engine.Report {
	w := fixture.New(t)
	w.Offline = true
	if c.Release != "" {
		installed, err := release.Parse(c.Release, "as recorded")
		expect.NoError(t, err)
		w.Store.GiveRelease(installed)
	}
	var v *toolhive.VirtualMCPServer
	for _, manifest := range c.Objects {
		switch obj := w.Put(string(manifest)).(type) {
		case *toolhive.VirtualMCPServer:
			v = obj
		case toolhive.Workload:
			w.Evidence[obj.GetName()] = catalog.Pending // Its declared tools count.
		}
	}
	return w.Report(v)
}

func namesOf(tools []surface.Served) []string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestEachCallerGetsWhatTheRuntimeGaveIt(t *testing.T) {
	for _, file := range []string{"access.jsonl", "access_edges.jsonl"} {
		data, err := os.ReadFile(file)
		expect.NoError(t, err)
		for line := range bytes.Lines(data) {
			var c accessCase
			expect.NoError(t, json.Unmarshal(line, &c))
			checkAccess(t, &c)
		}
	}
}

func checkAccess(t *testing.T, c *accessCase) {
	report := c.report(t)
	refused := slices.ContainsFunc(report.Findings, func(f policy.Weighed) bool { return f.Rule == policy.InvalidConfig && f.Level == policy.Deny })
	if serves := c.Runtime.Outcome == "serves"; report.Starts != serves || refused == serves {
		t.Errorf("%s: the outcome is %s, and the findings are %q", c.Name, c.Runtime.Outcome, policy.Lines(report.Findings, report.Config.Root, 2000))
		return
	}
	for _, caller := range c.Runtime.Callers {
		got, err := authz.AnonymousList(report.Surface, report.Policies)
		if caller.Claims != nil {
			got, err = authz.List(report.Surface, report.Policies, caller.Claims)
		}
		expect.NoError(t, err)
		if !slices.Equal(namesOf(got), caller.Tools) {
			t.Errorf("%s: %v gets %v, and got %v from the runtime", c.Name, caller.Claims, namesOf(got), caller.Tools)
		}
	}
}
