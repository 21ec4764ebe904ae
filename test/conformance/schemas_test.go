package conformance_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A declaredCase is a recording of whole manifests whose backends declare their tools.
type declaredCase struct {
	Name     string `json:"name"`
	Release  string `json:"release"`
	Template string `json:"template"`
	Site     string `json:"site"`
	Expect   string `json:"expect"`
	Objects  []struct {
		Kind     toolhive.Kind `json:"kind"`
		Metadata struct {
			Name        string            `json:"name"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Config json.RawMessage `json:"config"`
		} `json:"spec"`
	} `json:"objects"`
	Runtime struct {
		Callers []struct {
			Tools []string `json:"tools"`
		} `json:"callers"`
	} `json:"runtime"`
}

func readDeclaredCases(t *testing.T, files ...string) []declaredCase {
	var cases []declaredCase
	for _, file := range files {
		data, err := os.ReadFile(file)
		expect.NoError(t, err)
		for line := range bytes.Lines(data) {
			var c declaredCase
			expect.NoError(t, json.Unmarshal(line, &c))
			cases = append(cases, c)
		}
	}
	return cases
}

// report judges the case's vMCP, with backends that list what they declare.
func (c declaredCase) report(t *testing.T) engine.Report {
	w := fixture.New(t)
	if c.Release != "" {
		installed, err := release.Parse(c.Release, "as recorded")
		expect.NoError(t, err)
		w.Store.GiveRelease(installed)
	}
	var v *toolhive.VirtualMCPServer
	for _, obj := range c.Objects {
		if tools, declares := obj.Metadata.Annotations["toolhive.stacklok.dev/tool-definitions"]; declares {
			w.Put(`{"kind": "MCPServer", "metadata": {"name": "` + obj.Metadata.Name + `"}, "lists": ` + tools + `}`)
		}
		if obj.Kind == toolhive.KindVMCP {
			v, _ = w.Decode(`{"spec": {"incomingAuth": {"type": "anonymous"}, "config": ` + string(obj.Spec.Config) + `}}`).(*toolhive.VirtualMCPServer)
		}
	}
	return w.Report(v)
}

func TestOddSchemasLoseWhatTheRuntimeLost(t *testing.T) {
	for _, c := range readDeclaredCases(t, "schemas.jsonl", "schema_edges.jsonl") {
		report := c.report(t)
		var got []string
		for _, served := range report.Listed() {
			got = append(got, served.Name)
		}
		want := c.Runtime.Callers[0].Tools
		if !slices.Equal(got, want) {
			t.Errorf("%s %s: lists %v, want %v", c.Name, c.Release, got, want)
		}
		lost := !slices.Contains(want, "a_odd")
		reported := slices.ContainsFunc(report.Findings, func(f policy.Weighed) bool { return f.Rule == policy.ToolDropped })
		if reported != lost {
			t.Errorf("%s %s: lost = %v, but reported = %v", c.Name, c.Release, lost, reported)
		}
	}
}
