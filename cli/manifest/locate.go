package manifest

import (
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/cli/yamledit"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Locate returns where a field was written, or else the nearest field above it.
// Of a Kustomize base and its patches, it picks the one that has the final value.
func (d *Document) Locate(p *toolhive.Path) Position {
	sources := d.sources()
	if len(sources) > 1 {
		final := valueAt(d.json, p)
		if i := slices.IndexFunc(sources, func(s *source) bool { return sameJSON(valueAt(s.json, p), final) }); i >= 0 {
			sources = sources[i : i+1]
		}
	}
	best, deepest := Position{}, -1
	for _, s := range sources {
		at, depth := s.locate(d.Field(p))
		if depth > deepest {
			best = at
			deepest = depth
		}
	}
	return best
}

// root returns the chunk's top node, or nil if it has none.
func (c *chunk) root() *yamlv3.Node {
	if c.tree == nil {
		c.tree = &yamlv3.Node{}
		_ = yamlv3.Unmarshal(c.text, c.tree) // What does not parse has no content.
	}
	if len(c.tree.Content) == 0 {
		return nil
	}
	return c.tree.Content[0]
}

// locate follows a path as far as it goes, and says how far that was.
func (s *source) locate(p *toolhive.Path) (at Position, depth int) {
	node := s.root()
	if node == nil {
		return s.start, 0
	}
	mark := node
	outer := s.within.Segments()
	for i, segment := range slices.Concat(outer, p.Segments()) {
		key, value := yamledit.Child(node, segment)
		if value == nil {
			break
		}
		mark = key
		node = value
		depth = max(i+1-len(outer), 0)
	}
	at = Position{s.start.File, s.start.Line + mark.Line - 1, mark.Column}
	if mark.Line == 1 {
		at.Column += s.start.Column - 1
	}
	return at, depth
}
