package tooldiff

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Steps is the type of a change to what a composite does.
const Steps ChangeType = "steps"

// A writtenComposite is a composite, whether or not it is served, with the JSON that it was read from.
type writtenComposite struct {
	*surface.Composite
	source jsontext.Value
}

// writtenComposites returns a surface's composites by name, wherever each is defined.
func (c *serverComparison) writtenComposites(s *surface.Surface) map[string]writtenComposite {
	spec, _ := objectOf(s.Config.VMCP.Manifest().Spec())
	config, _ := objectOf(spec["config"])
	inline := elementsOf(config["compositeTools"])
	composites := make(map[string]writtenComposite, len(s.Composites))
	repeats := map[string]int{}
	for _, composite := range s.Composites {
		written := writtenComposite{Composite: composite}
		if place := composite.Place; place.Object.Kind == toolhive.KindDefinition {
			written.source = s.Config.Namespace.Get(place.Object).Manifest().Spec()
			c.definitions[place.Object.Name] = true
		} else if place.Path.Index < len(inline) {
			written.source = inline[place.Path.Index]
		}
		composites[fmt.Sprintf("%s\x00%d", composite.Name, repeats[composite.Name])] = written
		repeats[composite.Name]++
	}
	return composites
}

func (w writtenComposite) tool() *Tool {
	return &Tool{Served: surface.Served{Name: w.Name, Hints: w.Hints, Composite: w.Composite}}
}

func (c *serverComparison) compareComposites() {
	before, after := c.writtenComposites(c.before.Surface), c.writtenComposites(c.Assumed)
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		was, now, name := before[key], after[key], either[key].Name
		switch {
		case was.Composite != nil && now.Composite != nil:
			pair := compositePair{comparer: c.comparer, before: was, after: now, root: c.rootOf(toolhive.KindDefinition), told: c.told, newlyRun: map[string]bool{}}
			pair.root.path = ""
			c.Changes = append(c.Changes, pair.compare()...)
		case c.told[topic{Gained, "", name}] || c.told[topic{Unlisted, "", name}]:
		case now.Composite != nil:
			c.Changes = append(c.Changes, Change{Type: Steps, Grade: Unknown, After: now.tool(), Detail: "is a new composite, which is not served"})
		default:
			c.Changes = append(c.Changes, Change{Type: Steps, Grade: Unknown, Before: was.tool(), Detail: "is removed, and was not served"})
		}
	}
}

// A compositePair gathers the changes between two versions of a composite.
type compositePair struct {
	comparer      *Comparer
	before, after writtenComposite
	root          field
	told          map[topic]bool
	changes       []Change
	// newlyRun holds the origins of the tools that a change says it now runs.
	newlyRun map[string]bool
}

func (p *compositePair) add(grade Grade, path, detail string) {
	p.changes = append(p.changes, Change{Type: Steps, Grade: grade, Before: p.before.tool(), After: p.after.tool(), Field: path, Detail: detail})
}

func (p *compositePair) compare() []Change {
	ran, runs := toolsRunBy(p.before.Composite), toolsRunBy(p.after.Composite)
	p.compareToolsRun(ran, runs)
	p.compareHiddenTools(ran, runs)
	if bytes.Equal(p.before.source, p.after.source) {
		return p.changes
	}
	was, _ := objectOf(p.before.source)
	now, _ := objectOf(p.after.source)
	p.compareSteps(elementsOf(was["steps"]), elementsOf(now["steps"]))
	for _, key := range keysOf(was, now) {
		for _, change := range p.compareMember(key, was[key], now[key]) {
			grade := Unknown
			if setsDefault(change) && slices.ContainsFunc(slices.Collect(maps.Values(runs)), mayWrite) {
				grade = Breaking // The same call of the composite now does something else.
			}
			p.add(grade, change.path, change.String())
		}
	}
	return p.changes
}

// compareMember returns the changes to one of a composite's own fields that no other change tells of.
func (p *compositePair) compareMember(key string, before, after jsontext.Value) []fieldChange {
	told := func(what ChangeType) bool { return p.told[topic{what, "", p.after.Name}] }
	switch {
	case key == "steps",
		key == "description" && (told(Description) || oneLine(stringOf(before)) == oneLine(stringOf(after))),
		key == "parameters" && bytes.Equal(canonicalSchema(string(before)), canonicalSchema(string(after))):
		return nil
	}
	return slices.DeleteFunc(compareFields(p.root.child(key), before, after), func(change fieldChange) bool {
		switch key {
		case "parameters":
			return told(InputSchema) && (!setsDefault(change) || !hasParameter(before, change.keys[2]) || !hasParameter(after, change.keys[2]))
		case "annotations":
			return change.key() == "title" && told(Title) || change.key() != "title" && told(HintSafer)
		case "output":
			return slices.Contains([]string{"type", "description", "required"}, change.key()) && told(OutputSchema)
		default:
			return false
		}
	})
}

// setsDefault reports whether a change is to the value that ToolHive fills in for a parameter that is left out.
func setsDefault(change fieldChange) bool {
	rest, _ := change.below("parameters", "properties")
	return len(rest) > 1 && rest[1] == "default"
}

func hasParameter(parameters jsontext.Value, name string) bool {
	schema, _ := objectOf(parameters)
	properties, _ := objectOf(schema["properties"])
	return properties[name] != nil
}

// compareToolsRun also sees a step that is written as it was, and now leads to another tool.
func (p *compositePair) compareToolsRun(ran, runs map[string]*surface.Tool) {
	added, dropped := keysNotIn(runs, ran), keysNotIn(ran, runs)
	// Of a composite that comes or goes with its backend, that is all there is to say.
	if p.told[topic{Gained, "", p.after.Name}] || len(added)+len(dropped) == 0 {
		return
	}
	grade := Compatible
	for _, origin := range added {
		p.newlyRun[origin] = true
		if mayWrite(runs[origin]) {
			grade = LessSafe
		}
	}
	var clauses []string
	if len(added) > 0 {
		clauses = append(clauses, "it now runs "+text.QuoteAll(added))
	}
	if len(dropped) > 0 {
		clauses = append(clauses, "it no longer runs "+text.QuoteAll(dropped))
	}
	p.add(grade, "", text.Clauses(clauses))
}

// compareHiddenTools reports on the tools that it runs, and that no list has. Nobody reads their text.
func (p *compositePair) compareHiddenTools(ran, runs map[string]*surface.Tool) {
	for _, origin := range slices.Sorted(maps.Keys(runs)) {
		was, now := ran[origin], runs[origin]
		if was == nil || was.Shown() && now.Shown() {
			continue
		}
		c := comparison{Comparer: p.comparer}
		c.compareTool(new(NewTool(surface.Served{Tool: was, Hints: was.Hints})), new(NewTool(surface.Served{Tool: now, Hints: now.Hints})))
		for _, change := range c.changes {
			if change.Grade != Reworded {
				p.add(change.Grade, "", "it runs "+text.Quote(origin)+", which is hidden and changes: "+change.Detail)
			}
		}
	}
}

// toolsRunBy returns the tools by their origin.
func toolsRunBy(c *surface.Composite) map[string]*surface.Tool {
	tools := map[string]*surface.Tool{}
	for t := range c.Runs {
		tools[t.Origin()] = t
	}
	return tools
}

func keysNotIn[V any](these, those map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(key string) bool {
		_, found := those[key]
		return found
	})
}
