package surface

import "iter"

// Runs yields each backend tool that a step of the composite may call, once.
func (c *Composite) Runs(yield func(*Tool) bool) {
	Reach([]Served{{Composite: c}})(yield)
}

// Reach yields each backend tool that is among some served tools, or that one of them runs, once.
func Reach(tools []Served) iter.Seq[*Tool] {
	return func(yield func(*Tool) bool) {
		seen := map[*Tool]bool{}
		visit := func(targets ...*Tool) bool {
			for _, t := range targets {
				if !seen[t] && !yield(t) {
					return false
				}
				seen[t] = true
			}
			return true
		}
		for _, served := range tools {
			if served.Tool != nil && !visit(served.Tool) {
				return
			}
			for i := 0; served.Composite != nil && i < len(served.Composite.Calls); i++ {
				if !visit(served.Composite.Calls[i].Targets()...) {
					return
				}
			}
		}
	}
}
