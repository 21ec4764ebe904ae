package finding

import "vmcp-guard.dev/vmcp-guard/surface"

// A Part is one tool of a finding.
type Part struct {
	// Name is what clients call it, or empty if no message is to name it. Key identifies it across edits.
	Name, Key string
	// Within may be the Key of a wider part. A stored finding that has that part has this one too.
	Within string
}

// PartsOf identifies served tools by what answers them, which a new prefix or override does not change.
func PartsOf(tools []surface.Served) []Part {
	parts := make([]Part, len(tools))
	for i, entry := range tools {
		parts[i] = Part{Name: entry.Name, Key: entry.Name}
		if t := entry.Tool; t != nil {
			parts[i].Key = Key(t.Backend.Name, t.Listed.Name)
		} else if entry.Composite != nil {
			parts[i].Key = entry.Composite.Identity
		}
	}
	return parts
}

// NamesOf returns what clients call each part.
func NamesOf(parts []Part) []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return names
}
