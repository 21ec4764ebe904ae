package tooldiff

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

const (
	// NoLongerKnown is the type of change for a tool whose backend had a tool list before, and has none now.
	NoLongerKnown ChangeType = "unknown"
	// Release is the type of a change to the ToolHive that runs the vMCP.
	Release ChangeType = "release"
)

// A Server is a vMCP on one side of a comparison. The zero value is one that does not exist.
type Server struct {
	*surface.Surface
	// Serves is false if it is to be compared as having no tools.
	Serves bool
	// Policies may be nil.
	Policies *authz.Policies
	// Audiences are the user's own, beside those that the policies name.
	Audiences []authz.Audience
}

// A Comparison is all that differs between two versions of a vMCP.
type Comparison struct {
	Changes []Change
	// Before and After are the lists that were compared.
	Before, After []Tool
	// Assumed is the new surface, if each backend that has no tool list still lists what it did.
	Assumed *surface.Surface
	// Refusals say why the caller lacks a tool of the new side. They are nil unless the lists are one caller's.
	Refusals map[string]string
	// AudiencesErr says why audiences could not be compared, or is nil.
	AudiencesErr error
}

type serverComparison struct {
	Comparison
	comparer      *Comparer
	before, after Server
	// told holds what the changes to tools and authentication tell of.
	told map[topic]bool
	// definitions names those from which either side takes a composite.
	definitions map[string]bool
}

// CompareServers returns every change to a vMCP's tools, to who gets them, and to the objects that it
// rests on. With the claims of a caller, which may be nil, it compares only what that caller gets.
func (cr *Comparer) CompareServers(before, after Server, caller authz.Claims) Comparison {
	c := serverComparison{comparer: cr, before: before, after: after, told: map[topic]bool{}, definitions: map[string]bool{}}
	c.Assumed = after.Surface
	bothExist := before.Surface != nil && after.Surface != nil
	if bothExist {
		c.Assumed = AssumeUnchanged(after.Surface, before.Surface)
		c.Changes = slices.Concat(
			compareReleases(before.Config.Release.Release, after.Config.Release.Release),
			CompareAuth(IncomingAuthOf(before.Config.VMCP), IncomingAuthOf(after.Config.VMCP)),
			ComparePolicies(before.Policies, after.Policies),
			compareUnlisted(before.Surface, c.Assumed),
		)
	}
	was, now := before.callable(before.Surface), after.callable(c.Assumed)
	c.compareLists(was, now, caller)
	c.noteTopics()
	if bothExist {
		c.compareComposites()
		c.compareObjects()
	}
	if after.Serves && (before.Policies != nil || after.Policies != nil) {
		audiences := pairAudiences(before.Policies.Audiences(before.Audiences), after.Policies.Audiences(after.Audiences))
		if caller != nil {
			audiences = []audiencePair{{TheCaller, caller, caller}}
		}
		var changes []Change
		changes, c.AudiencesErr = c.compareAudiences(audiences, was, now)
		c.Changes = append(changes, c.Changes...)
	}
	c.Changes = append(c.Changes, unknownTools(c.Before, c.After, after.Surface)...)
	slices.SortStableFunc(c.Changes, func(a, b Change) int { return cmp.Compare(a.Name(), b.Name()) })
	return c.Comparison
}

// callable returns the tools that clients can call, if the vMCP has that surface.
func (s Server) callable(assumed *surface.Surface) []Tool {
	if !s.Serves {
		return nil
	}
	return Tools(assumed)
}

// compareLists leaves out what the caller is refused. If that is not known of one
// side, it leaves out nothing of either, so that like is compared with like.
func (c *serverComparison) compareLists(before, after []Tool, caller authz.Claims) {
	c.Before = before
	c.After = after
	refusedBefore, refusedAfter := c.before.refusals(before, caller), c.after.refusals(after, caller)
	if refusedBefore != nil && refusedAfter != nil {
		c.Before = withoutRefused(before, refusedBefore)
		c.After = withoutRefused(after, refusedAfter)
		c.Refusals = refusedAfter
	}
	c.Changes = append(c.Changes, c.comparer.compare(c.Before, c.After)...)
}

// refusals returns why the caller is not shown some tools, by name, or nil if it is not known who calls or what they get.
func (s Server) refusals(tools []Tool, caller authz.Claims) map[string]string {
	refusals := map[string]string{}
	if !s.Serves {
		return refusals
	}
	if caller == nil && cmp.Or(IncomingAuthOf(s.Config.VMCP).Type, toolhive.AuthAnonymous) != toolhive.AuthAnonymous {
		return nil
	}
	served := make([]surface.Served, len(tools))
	for i := range tools {
		served[i] = tools[i].Served
	}
	grants, err := s.Policies.Grants(caller, served)
	if err != nil {
		return nil
	}
	for i, grant := range grants {
		if !grant.Listed {
			refusals[tools[i].Name] = grant.Refusal
		}
	}
	return refusals
}

func withoutRefused(tools []Tool, refusals map[string]string) []Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return refusals[t.Name] != "" })
}

func compareReleases(before, after release.Release) []Change {
	name := func(r release.Release) string {
		if !r.Known() {
			return "a release that is not known"
		}
		return r.Version()
	}
	if name(before) == name(after) {
		return nil
	}
	return []Change{{Type: Release, Grade: Unknown, Detail: fmt.Sprintf("changes from %s to %s", name(before), name(after))}}
}

// unknownTools returns a change for each tool that is still served only by assumption.
func unknownTools(before, after []Tool, actual *surface.Surface) []Change {
	assumed := map[string]bool{}
	for _, t := range after {
		assumed[t.Name] = t.Tool != nil && !actual.Backend(t.Tool.Backend.Name).Catalog.Known()
	}
	var changes []Change
	for i := range before {
		if assumed[before[i].Name] {
			changes = append(changes, Change{Type: NoLongerKnown, Grade: Unknown, Before: &before[i]})
		}
	}
	return changes
}
