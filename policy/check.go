package policy

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// MaxFindingsPerRule bounds what one rule reports of one vMCP.
const MaxFindingsPerRule = 1000

// Input is what the rules read.
type Input struct {
	Surface *surface.Surface
	// Before is the same vMCP before a change to some other object, or nil.
	Before *surface.Surface
	// Untouched are composites whose arguments and templates need not be read,
	// because the caller wants only what a change brings.
	Untouched map[*toolhive.CompositeTool]bool
	// OwnText runs only the rules that read the root object's text and need no backend.
	OwnText bool
}

// Check runs the rules that settings leave on, and weighs and sorts what they find.
// Starts is false if the vMCP would not start, whatever the settings.
func Check(in Input, settings *Settings) (findings []Finding, starts bool) {
	c := &check{Surface: in.Surface, before: in.Before, suggestions: maxComparisons, identities: map[string]bool{}, excuses: map[string]excuse{}, schemas: map[catalog.Schema]*catalog.Node{}}
	have := aServer
	if root := c.Config.Objects[0]; in.OwnText || c.Config.VMCP != nil && root.Manifest().Malformed != nil {
		have = oneObject
	} else if c.Config.VMCP == nil {
		have = noServer
	}
	c.workflows = readWorkflows(c.Composites, in.Untouched)
	for _, rule := range rules {
		// Even when it is off, invalid-config has to tell whether the vMCP starts.
		if rule.needs <= have && (settings.Levels[rule.ID] != Off || rule.ID == InvalidConfig) {
			c.rule, c.room = rule, MaxFindingsPerRule
			rule.run(c)
		}
	}
	starts = true
	for i := range c.found {
		starts = starts && !c.found[i].Fatal
	}
	findings = settings.weigh(c.found, c.Config)
	Sort(findings)
	return findings, starts
}

// A check is one run of the rules over one surface.
type check struct {
	*surface.Surface
	before    *surface.Surface
	workflows []*workflow
	rule      Rule
	room      int // for further findings of the running rule
	found     []Finding

	// Worked out once, for the rules that share them.
	strays      []crd.UnknownKey
	bound       []binding
	schemas     map[catalog.Schema]*catalog.Node
	excuses     map[string]excuse
	silent      []*surface.Backend
	owners      map[string][]*surface.Tool
	identities  map[string]bool
	suggestions int
}

// key joins the parts of a Finding.Key.
func key(parts ...string) string { return strings.Join(parts, "\x00") }

// report adds a finding of the running rule. Its Key need be unique only within that rule.
func (c *check) report(f Finding) {
	if c.room--; c.room < 0 {
		return
	}
	if f.Rule == "" {
		f.Rule = c.rule.ID
	}
	if !strings.HasPrefix(f.Key, sharedKey) {
		f.Key = key(string(c.rule.ID), f.Key)
	}
	f.Root = c.Config.Root
	f.Also = slices.DeleteFunc(f.Also, func(ref toolhive.Ref) bool { return ref == f.Place.Object })
	f.Local = f.Local || c.rule.needs == oneObject && len(f.Also) == 0
	c.found = append(c.found, f)
}

// sharedKey starts a Key under which several rules report one fault.
const sharedKey = "\x01"

// reportFrom is report for a finding that rests on catalogs. Doubt is a member
// whose catalog could overturn it, or nil.
func (c *check) reportFrom(doubt *surface.Backend, f Finding) {
	if doubt != nil {
		f.Unsure, f.Note = true, "Not certain: "+uncertainty(doubt)+"."
		if !doubt.Catalog.Known() {
			f.Rule = Unverified
		}
	}
	c.report(f)
}

// uncertainty says why a member's tools cannot be relied on.
func uncertainty(m *surface.Backend) string {
	name, reason := text.Quote(m.Name), m.Catalog.Reason
	switch {
	case m.Twin != nil:
		return "two backends are named " + name
	case !m.Catalog.Known():
		return fmt.Sprintf("backend %s may change which tool has the name, and %s", name, reason)
	case m.Incomplete():
		return fmt.Sprintf("the MCPToolConfig for %s does not exist yet", name)
	case m.Sure && m.Catalog.Whole():
		return fmt.Sprintf("backend %s lists different tools under one name", name)
	case m.Sure:
		return fmt.Sprintf("backend %s does not show yet what its changed MCPToolConfig lets through", name)
	case m.Catalog.Evidence == catalog.Declared:
		return fmt.Sprintf("this rests on the declared tools of %s, since %s", name, reason)
	default:
		return fmt.Sprintf("this rests on the last known tools of %s, since %s", name, reason)
	}
}

// unsure returns m if its catalog is not firm, for reportFrom.
func unsure(m *surface.Backend) *surface.Backend {
	if m.Sure {
		return nil
	}
	return m
}

// maxComparisons bounds the work that one check spends on suggestions.
const maxComparisons = 4_000_000

// nearest is text.Nearest, for as long as the check's budget lasts.
func (c *check) nearest(name string, candidates iter.Seq[string]) string {
	if c.suggestions <= 0 {
		return ""
	}
	return text.Nearest(name, func(yield func(string) bool) {
		for candidate := range candidates {
			if c.suggestions--; !yield(candidate) {
				return
			}
		}
	})
}

// suggest returns a question that offers the nearest candidate, or else otherwise.
func (c *check) suggest(name string, candidates iter.Seq[string], otherwise string) string {
	return didYouMean(c.nearest(name, candidates), otherwise)
}

func didYouMean(near, otherwise string) string {
	if near == "" {
		return otherwise
	}
	return "Did you mean " + text.Quote(near) + "?"
}

// reported tells whether the running rule has asked about that identity before.
func (c *check) reported(identity string) bool {
	identity = key(string(c.rule.ID), identity)
	seen := c.identities[identity]
	c.identities[identity] = true
	return seen
}
