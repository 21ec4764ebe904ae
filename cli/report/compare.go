package report

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// A Side is what a diff compares: the vMCPs before a change, or after it.
type Side struct {
	Servers []Version
	Notes   []string
	// Unread counts the parts of the files that were not read. The notes name them.
	Unread int
	// Audiences are the user's own.
	Audiences []authz.Audience
}

// A Version is a vMCP on one side. It has no Surface on a side that lacks it.
type Version struct {
	Server Server
	engine.Report
	// VariantKey pairs it with itself on the other side.
	VariantKey string
	// Doubts are sentences about what could make its tools wrong, beyond its backends' evidence.
	Doubts []string
	// Unfilled are the placeholders that bear on which tools it serves.
	Unfilled []string
}

func (v *Version) outcome() Availability {
	if v.Surface == nil {
		return Absent
	}
	return availabilityOf(v.Surface, v.Starts)
}

func (v *Version) on(side *Side) tooldiff.Server {
	return tooldiff.Server{Surface: v.Surface, Serves: v.outcome() == Serves, Policies: v.Policies, Audiences: side.Audiences}
}

// Diff is the result of the diff command.
type Diff struct {
	// Servers are those that change.
	Servers []Changed `json:"servers"`
	Notes   []string  `json:"notes"`
	// Unread counts the parts of the files that were not read, on the side that has more.
	Unread int `json:"unread,omitzero"`
	// Unverified are the other things that could not be compared, and so may hide a change.
	Unverified []Gap `json:"unverified,omitempty"`
}

// Changed is how one vMCP changes.
type Changed struct {
	Server  `json:",inline"`
	Before  Availability `json:"before"`
	After   Availability `json:"after"`
	Counts  Growth       `json:"counts"`
	Changes []Change     `json:"changes"`
}

// Growth is the size of a vMCP's tool list on each side.
type Growth struct {
	Before Size `json:"before"`
	After  Size `json:"after"`
}

// A Size counts the tools that clients can call, and the bytes of their definitions.
type Size struct {
	Tools int `json:"tools"`
	Bytes int `json:"bytes"`
}

func sizeOf(tools []tooldiff.Tool, s *surface.Surface) Size {
	var size Size
	for i := range tools {
		isOptimizer := s.Config.Optimizer && tools[i].Tool == nil && tools[i].Composite == nil && tools[i].Name != surface.ScriptTool
		if !isOptimizer {
			size.Tools++
			size.Bytes += tools[i].Bytes()
		}
	}
	return size
}

// Grades holds every grade that a diff gives.
var Grades = append(slices.Clone(tooldiff.Grades), tooldiff.Unknown)

// Has reports whether any change has one of the grades.
func (d *Diff) Has(grades []tooldiff.Grade) bool {
	for _, server := range d.Servers {
		if server.Before != server.After && slices.Contains(grades, server.gradeOfOutcome()) {
			return true
		}
		if slices.ContainsFunc(server.Changes, func(c Change) bool { return slices.Contains(grades, c.Grade) }) {
			return true
		}
	}
	return false
}

// gradeOfOutcome grades a change of outcome, which counts even if no tool is known.
func (c *Changed) gradeOfOutcome() tooldiff.Grade {
	if c.Before == Serves || c.After == WontStart || c.After == ListFails {
		return tooldiff.Breaking
	}
	return tooldiff.Compatible
}

// Compare returns how the vMCPs differ. With the claims of a caller, which may be nil, it compares what that caller gets.
func Compare(before, after *Side, caller authz.Claims) *Diff {
	d := &Diff{Unread: max(before.Unread, after.Unread)}
	var said caveats
	comparer := tooldiff.NewComparer()
	for _, pair := range pairUp(before.Servers, after.Servers) {
		old, now := pair[0], pair[1]
		was, is := old.on(before), now.on(after)
		if old.Surface != nil && now.Surface != nil && !was.Serves && !is.Serves {
			// The change will reach clients with the repair, whose own diff shows every tool as gained.
			was.Serves, is.Serves = true, true
			said.sentences = append(said.sentences, fmt.Sprintf("%s serves no tools on either side, so it is compared as if it did.", &now.Server))
		}
		found := comparer.CompareServers(was, is, caller)
		changed := Changed{Server: now.Server, Before: old.outcome(), After: now.outcome(), Changes: describeChanges(found)}
		changed.Changes = append(changed.Changes, compareFindings(old, now, len(found.Changes) > 0)...)
		if len(changed.Changes) > 0 || changed.Before != changed.After {
			changed.Counts = Growth{sizeOf(found.Before, old.Surface), sizeOf(found.After, now.Surface)}
			d.Servers = append(d.Servers, changed)
		}
		said.add(old, now, found, caller == nil && len(after.Audiences) == 0)
	}
	d.Unverified = said.gaps
	d.Notes = said.notes(before, after)
	return d
}

// pairUp matches each vMCP with its old self, or with an absent one.
// Where there was only one variant, every new variant is compared with that.
func pairUp(before, after []Version) [][2]*Version {
	absent := func(v *Version) *Version {
		return &Version{Server: Server{Namespace: v.Server.Namespace, Name: v.Server.Name, Variant: v.Server.Variant}}
	}
	keyOf := func(v *Version) [2]string { return [2]string{v.Server.Namespace, v.Server.Name} }
	namesakes := map[[2]string][]*Version{}
	for i := range before {
		namesakes[keyOf(&before[i])] = append(namesakes[keyOf(&before[i])], &before[i])
	}
	var pairs [][2]*Version
	paired := map[*Version]bool{}
	for i := range after {
		now := &after[i]
		var old *Version
		for _, v := range namesakes[keyOf(now)] {
			if (v.VariantKey == now.VariantKey || v.VariantKey == "" || now.VariantKey == "") && (old == nil || paired[old]) {
				old = v
			}
		}
		pairs = append(pairs, [2]*Version{cmp.Or(old, absent(now)), now})
		paired[old] = true
	}
	for i := range before {
		if old := &before[i]; !paired[old] {
			pairs = append(pairs, [2]*Version{old, absent(old)})
		}
	}
	return pairs
}
