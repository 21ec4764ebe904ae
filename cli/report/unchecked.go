package report

import (
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// describeNotChecked returns one line for each set of parts that some vMCPs have and no rule covers.
func describeNotChecked(servers []Server) []string {
	var sets []string
	names := map[string][]string{}
	for _, s := range servers {
		set := crd.Names(s.NotChecked)
		if set == "" {
			continue
		}
		if names[set] == nil {
			sets = append(sets, set)
		}
		names[set] = append(names[set], s.String())
	}
	lines := make([]string, len(sets))
	for i, set := range sets {
		lines[i] = "Not checked in " + text.Join(names[set]) + ": " + set + "."
	}
	return lines
}
