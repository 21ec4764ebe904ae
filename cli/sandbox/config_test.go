package sandbox

import (
	"maps"
	"slices"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/conformance"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/fixture"
)

// The file must keep all that shapes a vMCP's tools. So, read back, it is predicted to serve what ToolHive served.
func TestTheFileServesWhatWasRecorded(t *testing.T) {
	for _, c := range conformance.Cases() {
		if c.Runtime.Outcome != "serves" {
			continue
		}
		w, v := fixture.FromCase(t, c)
		server := Server{Config: w.Report(v).Config}
		for _, b := range server.Config.Backends {
			server.StandIns = append(server.StandIns, StandIn{Name: b.Name})
		}
		config, err := configOf(server, "http://127.0.0.1:1")
		expect.NoError(t, err)
		file, err := config.render(false)
		expect.NoError(t, err)
		asRead, err := readBack(file, v)
		expect.NoError(t, err)
		w.Store.Put(asRead)

		report := w.Report(asRead)
		var names []string
		for _, tool := range report.Listed() {
			names = append(names, tool.Name)
			if hints := conformance.OnTheWire(tool.Hints); hints != conformance.OnTheWire(c.Runtime.Tools[tool.Name].Hints) {
				t.Errorf("%s: %s has the hints %v", c.Name, tool.Name, hints)
			}
		}
		if want := slices.Sorted(maps.Keys(c.Runtime.Tools)); !slices.Equal(names, want) || !report.Starts {
			t.Fatalf("%s serves %v, want %v, from:\n%s", c.Name, names, want, file)
		}
	}
}
