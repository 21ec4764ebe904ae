package guard_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// objects are a vMCP with the composite "flow", over a backend with one tool.
const objects = `[
	{"apiVersion": "toolhive.stacklok.dev/v1beta1", "kind": "MCPServer", "spec": {"groupRef": {"name": "g"}},
	 "metadata": {"name": "a", "annotations": {"toolhive.stacklok.dev/tool-definitions": "[{\"name\": \"get\"}]"}}},
	{"apiVersion": "toolhive.stacklok.dev/v1beta1", "kind": "VirtualMCPServer", "metadata": {"name": "v"},
	 "spec": {"groupRef": {"name": "g"}, "config": {"compositeTools": [{"name": "flow"}]}}}]`

func TestCompare(t *testing.T) {
	const (
		callsWork  = `"called": ["flow"], "calls": ["ok", "ok", "ok", "ok", "ok", "ok", "ok"]`
		aGet       = `{"name": "a_get", "type": "backend", "backend": "a", "ownName": "get"`
		works      = `{"outcome": "serves", "callers": [{"tools": ["a_get", "flow"]}], "tools": {"a_get": {"from": "a/get"}, "flow": {}}, ` + callsWork + `}`
		exits      = `{"outcome": "wont-start"}`
		losesTool  = `{"outcome": "serves", "callers": [{"tools": ["flow"]}], ` + callsWork + `}`
		neverWorks = `{"outcome": "serves", "called": ["flow"], "calls": ["fails", "garbled", "fails", "wrong-type", "fails", "fails", "fails"]}`
		worksOnce  = `{"outcome": "serves", "called": ["flow"], "calls": ["fails", "fails", "fails", "ok", "fails", "fails", "fails"]}`
	)
	finding := func(level, rule string) string {
		return fmt.Sprintf(`{"findings": [{"level": %q, "rule": %q, "unverified": %t}]}`, level, rule, rule == "unverified")
	}
	predicts := func(fields string) string { return `{"prediction": {"outcome": "serves", ` + fields + `}}` }

	for _, test := range []struct {
		name, runtime, verdict string
		label                  recording.Expectation
		want                   guard.Kind
	}{
		{name: "silent on what works", runtime: works, verdict: "{}"},
		{name: "denies what works", runtime: works, verdict: finding("deny", "invalid-config"), want: guard.FalseDenial},
		{name: "denies what works for one input", runtime: worksOnce, verdict: finding("deny", "template-type"), want: guard.FalseDenial},
		{name: "denies what never works", runtime: neverWorks, verdict: finding("deny", "template-type")},
		{name: "denies an ignored restriction", runtime: works, verdict: finding("deny", "restriction-ignored")},
		{name: "denies a sound restriction", runtime: works, verdict: finding("deny", "restriction-ignored"), label: recording.ExpectSilence, want: guard.FalseDenial},
		{name: "silent on an exit", runtime: exits, verdict: "{}", want: guard.Missed},
		{name: "silent on a lost tool", runtime: losesTool, verdict: "{}", want: guard.Missed},
		{name: "silent on failing calls", runtime: neverWorks, verdict: "{}", want: guard.Missed},
		{name: "advice is no report of an exit", runtime: exits, verdict: finding("warn", "visibility-missing"), want: guard.Missed},
		{name: "audits an exit as Verified", runtime: exits, verdict: `{"condition": "Verified", "findings": [{"level": "deny"}]}`, want: guard.Missed},
		{name: "only warns of an exit", runtime: exits, verdict: finding("warn", "setting-ignored"), want: guard.NotDenied},
		{name: "cannot verify what exits", runtime: exits, verdict: finding("warn", "unverified")},
		{name: "silent on what the API server refuses", runtime: `{"outcome": "refused"}`, verdict: "{}"},
		{name: "warns of a sound vMCP", runtime: works, verdict: finding("warn", "setting-ignored"), label: recording.ExpectSilence, want: guard.FalseWarning},
		{name: "predicts the list", runtime: works, verdict: predicts(`"tools": [` + aGet + `}, {"name": "flow"}]`)},
		{name: "predicts too few", runtime: works, verdict: predicts(`"tools": [{"name": "flow"}]`), want: guard.WrongTools},
		{name: "predicts too many", runtime: works, verdict: predicts(`"tools": [` + aGet + `}, {"name": "b"}, {"name": "flow"}]`), want: guard.WrongTools},
		{name: "predicts other hints", runtime: works, verdict: predicts(`"tools": [` + aGet + `, "annotations": {"readOnlyHint": true}}, {"name": "flow"}]`), want: guard.WrongTools},
		{name: "predicts another origin", runtime: works, verdict: predicts(`"tools": [{"name": "a_get", "type": "composite"}, {"name": "flow"}]`), want: guard.WrongTools},
		{name: "doubts its prediction", runtime: works, verdict: predicts(`"doubts": ["a backend is pending"]`)},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := recording.Case{Expect: test.label}
			var verdict guard.Verdict
			decode(t, fmt.Sprintf(`{"objects": %s, "runtime": %s}`, objects, test.runtime), &c)
			decode(t, test.verdict, &verdict)

			var got, want []guard.Kind
			for _, disagreement := range guard.Compare(&c, verdict) {
				got = append(got, disagreement.Kind)
			}
			if test.want != "" {
				want = append(want, test.want)
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}
