package conformance_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/engine/review"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// everyInput reads each variable, and holds for some recordings only.
const everyInput = `
- {name: hints, tool: 'tool.readOnly || !tool.destructive && !tool.openWorld || tool.idempotent'}
- {name: trusted-hints, tool: tool.readOnly, trustOverrides: true}
- {name: names, tool: 'tool.composite ? size(tool.backends) < 2 : tool.name.endsWith(tool.ownName) && tool.name.startsWith(tool.backend)'}
- {name: descriptions, tool: 'size(tool.description) % 2 == 0'}
- {name: callers, match: server.anonymous, tool: '!tool.destructive || server.authorized'}
- {name: budget, server: size(tools) <= 2 * size(server.backends)}
- {name: writers, match: 'tools.exists(t, t.composite)', tool: 'tool.readOnly || tools.exists_one(t, !t.readOnly)'}
`

// A staged is one recording, ready to be judged.
type staged struct {
	name  string
	world *fixture.World
	vmcp  *toolhive.VirtualMCPServer
}

// stageManifests returns the recordings of a file that hold whole manifests, with a vMCP among them.
func stageManifests(t *testing.T, path string) []staged {
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	var all []staged
	for line := range bytes.Lines(data) {
		var c struct {
			Name    string            `json:"name"`
			Release string            `json:"release"`
			Objects []json.RawMessage `json:"objects"`
		}
		expect.NoError(t, json.Unmarshal(line, &c))
		s := staged{name: filepath.Base(path) + " " + c.Name, world: fixture.New(t)}
		s.world.Offline = true
		if installed, err := release.Parse(c.Release, "as recorded"); err == nil {
			s.world.Store.GiveRelease(installed)
		}
		for _, manifest := range c.Objects {
			if !bytes.Contains(manifest, []byte(`"apiVersion":"`+toolhive.Group)) {
				continue
			}
			obj := s.world.Decode(string(manifest))
			s.world.Evidence[obj.GetName()] = catalog.Pending // A backend's declared tools count.
			if v, isVMCP := obj.(*toolhive.VirtualMCPServer); isVMCP {
				s.vmcp = v
			} else {
				s.world.Store.Put(obj)
			}
		}
		if s.vmcp != nil {
			all = append(all, s)
		}
	}
	return all
}

func TestNeitherTheCacheNorTheOrderChangesAnAnswer(t *testing.T) {
	var recordings []staged
	for _, c := range conformance.Cases() {
		w, v := fixture.FromCase(t, c)
		recordings = append(recordings, staged{c.Name, w, v})
	}
	for _, pattern := range []string{"*.jsonl", "../record/testdata/*.jsonl"} {
		paths, err := filepath.Glob(pattern)
		expect.NoError(t, err)
		for _, path := range paths {
			recordings = append(recordings, stageManifests(t, path)...)
		}
	}
	guardrails, err := guardrail.Parse([]byte(everyInput))
	expect.NoError(t, err)

	replay := func(cache *guardrail.Cache, seed uint64) []string {
		answers := make([]string, len(recordings))
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(recordings)) {
			r := recordings[i]
			r.world.Guardrails = guardrails
			r.world.Cache = cache
			answers[i] = fixture.Lines(r.world.Review(review.Change{New: r.vmcp}), toolhive.RefTo(r.vmcp))
			for _, tool := range r.world.Report(r.vmcp).Listed() {
				answers[i] += fmt.Sprintln(tool.Name, tool.Hints)
			}
		}
		return answers
	}
	without, with := replay(nil, 1), replay(guardrail.NewCache(), 2)
	different := map[string]bool{}
	for i, r := range recordings {
		different[with[i]] = true
		if with[i] != without[i] {
			t.Errorf("%s, with the cache:\n%swithout:\n%s", r.name, with[i], without[i])
		}
	}
	if len(different) < 500 {
		t.Errorf("%d recordings have only %d different answers", len(recordings), len(different))
	}
}
