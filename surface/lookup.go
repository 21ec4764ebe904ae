package surface

import (
	"iter"
	"slices"
)

// Visible reports whether no setting hides the tool. It may still be lost.
func (t *Tool) Visible() bool { return t.Hidden == NotHidden }

// HolderOf returns a backend tool that keeps composites and built-in tools from a name, or nil.
func (s *Surface) HolderOf(name string) *Tool {
	t := s.Named(name)
	if t == nil {
		return nil
	}
	holders := []*Tool{t}
	if t.Collision() != nil {
		holders = t.Collision().Tools
	}
	if i := slices.IndexFunc(holders, s.HoldsName); i >= 0 {
		return holders[i]
	}
	return nil
}

// CompositeNamed returns the first composite of that name, served or dropped, or nil.
func (s *Surface) CompositeNamed(name string) *Composite {
	i := slices.IndexFunc(s.Composites, func(c *Composite) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return s.Composites[i]
}

// FinalNames yields the names by which steps can call some tools.
func FinalNames(tools iter.Seq[*Tool]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for t := range tools {
			if !t.Lost() && !yield(t.Name) {
				return
			}
		}
	}
}
