package policy

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Scope says where the command line finds the objects that were judged.
type Scope struct {
	Namespace string
	// Submitted is set for a change under review, which only its author's files may have.
	Submitted bool
}

// Suggest returns a sentence that starts with a purpose, and ends in a command on those objects.
// The words are the subcommand and its own flags.
func (s Scope) Suggest(purpose string, words ...string) string {
	lead, input := purpose+", run", []string{"-n", s.Namespace}
	if s.Submitted {
		lead, input = lead+" beside your manifests", []string{".", "--cluster", "-n", s.Namespace}
	}
	return text.Suggest(lead, slices.Concat([]string{"vmcp-guard", words[0]}, input, words[1:])...)
}

// Suggestion returns the sentence of the finding's Lookup, as suggest words it, or "".
func (f *Weighed) Suggestion(suggest func(purpose string, words ...string) string) string {
	if f.Lookup == nil {
		return ""
	}
	return suggest(f.Lookup.Purpose, slices.Concat(f.Lookup.Command, []string{"--server", f.Root.Name})...)
}
