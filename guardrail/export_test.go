package guardrail

// Forget drops every remembered result.
func (s *Set) Forget() {
	s.results.Purge()
	s.groups.Purge()
}
