package conformance_test

import (
	"bytes"
	_ "embed" // for operator.jsonl
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

//go:embed operator.jsonl
var operatorRecordings []byte

// An operatorCase is a set of manifests, with what ToolHive's real operator and vmcp did with them.
type operatorCase struct {
	Name     string            `json:"name"`
	ToolHive string            `json:"toolhive"`
	Objects  []json.RawMessage `json:"objects"`
	// Expect is model-labelled: deny, finding (other than unverified), wait (a warning, and no denial) or admit.
	Expect string `json:"expect"`
}

// stage stores all but the case's vMCP, which it returns. Backends have only the tools that they declare.
func (c *operatorCase) stage(t *testing.T) (w *fixture.World, v *toolhive.VirtualMCPServer) {
	w = fixture.New(t)
	w.Offline = true
	for _, doc := range c.Objects {
		if !bytes.Contains(doc, []byte(`"apiVersion":"`+toolhive.Group)) {
			continue
		}
		obj := w.Decode(string(doc))
		obj.Manifest().Unvalidated = true
		w.Evidence[obj.GetName()] = catalog.Pending
		if server, ok := obj.(*toolhive.VirtualMCPServer); ok {
			v = server
		} else {
			w.Store.Put(obj)
		}
	}
	return w, v
}

func TestVerdictsOnWhatTheOperatorDid(t *testing.T) {
	for line := range bytes.Lines(operatorRecordings) {
		var c operatorCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			w, v := c.stage(t)
			findings := w.Review(review.Change{New: v})
			denied := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Level == policy.Deny })
			found := slices.ContainsFunc(findings, func(f policy.Weighed) bool { return f.Rule != policy.Unverified })
			right := map[string]bool{"deny": denied, "finding": found, "wait": len(findings) > 0 && !found, "admit": !found}
			if !right[c.Expect] {
				t.Errorf("want %s, got %q\nToolHive: %s", c.Expect, policy.Lines(findings, toolhive.RefTo(v), 10_000), c.ToolHive)
			}

			served, recorded := strings.CutPrefix(c.ToolHive, "It serves ")
			if !recorded || len(v.Spec.Config.Backends) > 0 {
				return // A static backend declares no tools.
			}
			var names []string
			for _, tool := range w.Report(v).Listed() {
				names = append(names, tool.Name)
			}
			slices.Sort(names)
			if got := strings.Join(names, ", ") + "."; got != served {
				t.Errorf("serves %s\n  want %s", got, served)
			}
		})
	}
}
