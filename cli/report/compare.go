package report

import (
	"cmp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// Diff is the result of the diff command.
type Diff struct {
	// Servers are those that change.
	Servers []Changed `json:"servers"`
	Notes   []string  `json:"notes"`
	// Unread counts the parts of the files that were not read, on the side that has more.
	Unread int `json:"unread,omitzero"`
}

// Changed is how one vMCP changes.
type Changed struct {
	Server  `json:",inline"`
	Before  Availability `json:"before"`
	After   Availability `json:"after"`
	Changes []Change     `json:"changes"`
}

// Unknown is the type of change for a tool whose backend had a tool list before, and has none now.
const Unknown tooldiff.ChangeType = "unknown"

// Grades holds every grade that a diff gives, the gravest first.
var Grades = append(slices.Clone(tooldiff.Grades), tooldiff.Unknown)

// A Change is one thing that happened to a tool, or to the vMCP's authentication.
type Change struct {
	Type tooldiff.ChangeType `json:"type"`
	// Tool is empty for a change that is not to one known tool.
	Tool string `json:"tool"`
	// Hint is the annotation that is safer, or less safe.
	Hint  string         `json:"hint,omitzero"`
	Grade tooldiff.Grade `json:"grade"`
	// Detail says what changed, as a clause.
	Detail string `json:"detail,omitzero"`
	// Added and Removed are the phrases of a rewording.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Override is set if an override gave the value before, or gives it now.
	Override bool  `json:"override,omitzero"`
	Before   *Tool `json:"before,omitzero"`
	After    *Tool `json:"after,omitzero"`
	// Reason says why a tool is lost, if that is known.
	Reason string `json:"reason,omitzero"`

	aspect catalog.Aspect
}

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

// Compare returns how clients' tools differ.
func Compare(before, after *Tools) *Diff {
	d := &Diff{Unread: max(before.Unread, after.Unread)}
	for _, pair := range pairUp(before.Servers, after.Servers) {
		old, now := pair[0], pair[1]
		changed := Changed{now.Server, old.Outcome, now.Outcome, compareServers(old, now)}
		if len(changed.Changes) > 0 || old.Outcome != now.Outcome {
			d.Servers = append(d.Servers, changed)
		}
		for _, b := range old.Backends {
			if !b.Known && !slices.Contains(now.Backends, b) {
				d.note("Before the change: ", (&Server{Backends: []Backend{b}}).evidence())
			}
		}
		d.note("", now.caveats())
		if old.Outcome != Absent && old.Release.Version != now.Release.Version {
			d.note("Before the change: ", []string{old.Release.sentence()})
		}
	}
	d.note("", after.Notes)
	d.note("Before the change: ", before.Notes)
	return d
}

func (d *Diff) note(prefix string, notes []string) {
	for _, note := range notes {
		if !slices.Contains(d.Notes, note) && !slices.Contains(d.Notes, prefix+note) {
			d.Notes = append(d.Notes, prefix+note)
		}
	}
}

// pairUp matches each vMCP with its old self, or with an absent one.
// Where there was only one variant, every new variant is compared with that.
func pairUp(before, after []Served) [][2]*Served {
	absent := func(s *Served) *Served {
		return &Served{Server: Server{Namespace: s.Namespace, Name: s.Name, Variant: s.Variant}, Outcome: Absent}
	}
	namesakes := map[[2]string][]*Served{}
	for i := range before {
		key := [2]string{before[i].Namespace, before[i].Name}
		namesakes[key] = append(namesakes[key], &before[i])
	}
	var pairs [][2]*Served
	paired := map[*Served]bool{}
	for i := range after {
		now := &after[i]
		old := absent(now)
		for _, s := range namesakes[[2]string{now.Namespace, now.Name}] {
			if (s.VariantKey == now.VariantKey || s.VariantKey == "" || now.VariantKey == "") && (old.Outcome == Absent || paired[old]) {
				old = s
			}
		}
		pairs = append(pairs, [2]*Served{old, now})
		paired[old] = true
	}
	for i := range before {
		if old := &before[i]; !paired[old] {
			pairs = append(pairs, [2]*Served{old, absent(old)})
		}
	}
	return pairs
}

// callable returns the tools that clients can call, if the vMCP has that surface.
func (s *Served) callable(assumed *surface.Surface) []tooldiff.Tool {
	if s.Outcome != Serves {
		return nil
	}
	return tooldiff.Tools(assumed)
}

func compareServers(old, now *Served) []Change {
	var found []tooldiff.Change
	assumed := now.Surface
	if old.Outcome != Absent && now.Outcome != Absent {
		found = tooldiff.CompareAuth(tooldiff.IncomingAuthOf(old.Surface.Config.VMCP), tooldiff.IncomingAuthOf(now.Surface.Config.VMCP))
		found = append(found, tooldiff.ComparePolicies(old.access.policies, now.access.policies)...)
		assumed = tooldiff.AssumeUnchanged(now.Surface, old.Surface)
		found = append(found, tooldiff.CompareUnlisted(old.Surface, assumed)...)
	}
	refusedBefore, refusedAfter := refusalsOnBothSides(old, now, assumed)
	before, after := withoutRefused(old.callable(old.Surface), refusedBefore), withoutRefused(now.callable(assumed), refusedAfter)
	found = append(found, tooldiff.Compare(before, after)...)
	found = append(found, tooldiff.CompareSteps(before, after)...)
	found = append(found, unknownTools(before, after, now.Surface)...)
	slices.SortStableFunc(found, func(a, b tooldiff.Change) int { return cmp.Compare(a.Name(), b.Name()) })

	reasons := reasonsForLoss(after, assumed)
	changes := make([]Change, len(found))
	for i, c := range found {
		changes[i] = describeChange(c)
		if c.Type == tooldiff.Lost {
			changes[i].Reason = cmp.Or(refusedAfter[c.Before.Name], reasons[identityOf(c.Before)])
		}
	}
	return changes
}

// unknownTools returns a change for each tool that is still served only by assumption.
func unknownTools(before, after []tooldiff.Tool, actual *surface.Surface) []tooldiff.Change {
	assumed := map[string]bool{}
	for _, t := range after {
		assumed[t.Name] = t.Tool != nil && !actual.Backend(t.Tool.Backend.Name).Catalog.Known()
	}
	var changes []tooldiff.Change
	for i := range before {
		if assumed[before[i].Name] {
			changes = append(changes, tooldiff.Change{Type: Unknown, Grade: tooldiff.Unknown, Before: &before[i]})
		}
	}
	return changes
}

func describeChange(c tooldiff.Change) Change {
	change := Change{
		Type: c.Type, Tool: c.Name(), Grade: c.Grade, Detail: c.Detail,
		Added: c.Words.Added, Removed: c.Words.Removed, Override: c.ByOverride, aspect: c.Hint,
	}
	if c.Type == tooldiff.HintSafer || c.Type == tooldiff.HintLessSafe {
		change.Hint = c.Hint.String()
	}
	if c.Before != nil {
		change.Before = new(describe(*c.Before))
	}
	if c.After != nil {
		change.After = new(describe(*c.After))
	}
	return change
}

// An identity stays the same when the vMCP renames a backend's tool.
type identity struct{ backend, name string }

func identityOf(t *tooldiff.Tool) identity {
	if t.Tool == nil {
		return identity{name: t.Name}
	}
	return identity{t.Tool.Backend.Name, t.Tool.Listed.Name}
}

// reasonsForLoss says what has become of each tool, for whoever looks for it under an old name.
func reasonsForLoss(callable []tooldiff.Tool, s *surface.Surface) map[identity]string {
	reasons := map[identity]string{}
	for _, t := range callable {
		reasons[identityOf(&t)] = "renamed to " + word(t.Name)
	}
	if s != nil {
		for _, t := range absentTools(s) {
			reasons[identityOf(&t.source)] = t.Reason
		}
	}
	return reasons
}
