package surface

import (
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Resolve finds the tool that a step names: by final name, or else as
// <workload>.<the backend's own name>, split at the first dot.
func (s *Surface) Resolve(name string) (tool *Tool, byName bool) {
	if t := s.Named(name); t != nil {
		return t, true
	}
	workload, own, _ := strings.Cut(name, ".")
	if b := s.Backend(workload); b != nil {
		if t := b.Own(own); t != nil && !t.LostToPriority() && !t.Discarded() {
			return t, false
		}
	}
	return nil, false
}

// SpeltFor reports whether name singles out that workload, by prefix or by dot,
// and returns the rest of the name.
func (s *Surface) SpeltFor(workload, name string) (rest string, ok bool) {
	if s.prefixNamesWorkload {
		if rest, ok := strings.CutPrefix(name, s.PrefixOf(workload)); ok && rest != "" {
			return rest, true
		}
	}
	rest, ok = strings.CutPrefix(name, workload+".")
	return rest, ok && rest != ""
}

// CouldSupply reports whether a workload of which we know nothing could make name resolve.
func (s *Surface) CouldSupply(workload, name string) bool {
	return s.supplies(workload, s.PrefixOf(workload), name, func(string) bool { return true })
}

func (s *Surface) supplies(workload, prefix, name string, mayHave func(string) bool) bool {
	if before, own, _ := strings.Cut(name, "."); before == workload && mayHave(own) {
		return true
	}
	if s.Config.Strategy != toolhive.Prefix && mayHave(name) {
		return true
	}
	rest, ok := strings.CutPrefix(name, prefix)
	return ok && s.Config.Strategy != toolhive.Manual && mayHave(rest)
}

// maySupply reports whether a backend could make name resolve with a tool that we have not seen.
func (s *Surface) maySupply(b *Backend, name string) bool {
	return s.supplies(b.Name, b.prefix, name, b.MayHave)
}

// Suppliers returns the backends that could make name resolve with a tool that we have not seen.
func (s *Surface) Suppliers(name string) []*Backend {
	var backends []*Backend
	for _, b := range s.uncertain {
		if s.maySupply(b, name) {
			backends = append(backends, b)
		}
	}
	return backends
}
