package tooldiff

import (
	"cmp"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Grade says what a change means for clients.
type Grade string

// The grades.
const (
	// Breaking is a change after which a call that worked may fail, or do something else.
	Breaking Grade = "breaking"
	// LessSafe is a change that lets clients do more harm, or lets more clients in.
	LessSafe Grade = "less-safe"
	// Reworded is a change to the text that a model reads.
	Reworded Grade = "reworded"
	// Compatible is any other change.
	Compatible Grade = "compatible"
	// Unknown is a change whose effect cannot be told. Compare never gives it.
	Unknown Grade = "unknown"
)

// Grades holds every grade that Compare gives, the gravest first.
var Grades = []Grade{Breaking, LessSafe, Reworded, Compatible}

// A ChangeType says what has changed. Its values are part of the JSON output.
type ChangeType string

// The types of change.
const (
	Gained ChangeType = "gained"
	Lost   ChangeType = "lost"
	// Moved means that another tool now answers to the name.
	Moved          ChangeType = "moved"
	HintSafer      ChangeType = "safer"
	HintLessSafe   ChangeType = "less-safe"
	Title          ChangeType = "title"
	Description    ChangeType = "description"
	InputSchema    ChangeType = "input-schema"
	OutputSchema   ChangeType = "output-schema"
	Authentication ChangeType = "authentication"
)

// A Change is one difference.
type Change struct {
	Type  ChangeType
	Grade Grade
	// Before is nil for a gained tool, and After for a lost one. Both are nil for a change that is not to one tool.
	Before, After *Tool
	// Detail says what changed, as a clause in which all text from a backend is quoted.
	// It is empty for Gained, Lost and Moved.
	Detail string
	// Hint is the hint that is safer, or less safe.
	Hint catalog.Aspect
	// Words are those that changed, if Grade is Reworded.
	Words Words
	// ByOverride is set if an override gave the value before, or gives it now.
	ByOverride bool
	// Object is set for Configuration, and Field is the path within it, or within a composite.
	Object toolhive.Ref
	Field  string
	// Audiences gain or lose Tools, for AccessGained and AccessLost.
	Audiences, Tools []string

	// backend and topic say what a change is about, if it has no tool.
	backend, topic string
}

// Name returns the name of the tool that changed, or "" if the change is not to one tool.
func (c *Change) Name() string {
	tool := cmp.Or(c.After, c.Before)
	if tool == nil {
		return ""
	}
	return tool.Name
}

// Compare returns the changes between two lists, in order of name. Both lists must
// be sorted by name, as those from Tools are. Order and formatting within a
// definition are no change, and neither is writing out a hint's default.
func Compare(before, after []Tool) []Change { return NewComparer().compare(before, after) }

// A Comparer compares vMCPs. It compares two schemas only once, however many vMCPs
// have their backend, and is not safe for concurrent use.
type Comparer struct {
	schemas map[schemaPair][]Change
}

type schemaPair struct {
	part          ChangeType
	before, after string
}

// NewComparer returns one that has compared nothing yet.
func NewComparer() *Comparer { return &Comparer{schemas: map[schemaPair][]Change{}} }

func (cr *Comparer) compare(before, after []Tool) []Change {
	c := comparison{Comparer: cr}
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].Name < after[0].Name:
			c.changes = append(c.changes, Change{Type: Lost, Grade: Breaking, Before: &before[0]})
			before = before[1:]
		case len(before) == 0 || after[0].Name < before[0].Name:
			c.changes = append(c.changes, Change{Type: Gained, Grade: gradeOfGain(&after[0]), After: &after[0]})
			after = after[1:]
		default:
			c.compareTool(&before[0], &after[0])
			before = before[1:]
			after = after[1:]
		}
	}
	return c.changes
}

func gradeOfGain(tool *Tool) Grade {
	if tool.Hints.Claims(catalog.ReadOnly) {
		return Compatible
	}
	return LessSafe
}

// A comparison gathers changes.
type comparison struct {
	*Comparer
	changes []Change
}

func (c *comparison) compareTool(before, after *Tool) {
	first := len(c.changes)
	if before.Origin() != after.Origin() {
		c.changes = append(c.changes, Change{Type: Moved, Grade: Breaking})
	}
	c.compareHints(before, after)
	c.compareDefinitions(before, after)
	for i := first; i < len(c.changes); i++ {
		c.changes[i].Before = before
		c.changes[i].After = after
	}
}

func (c *comparison) compareHints(before, after *Tool) {
	for _, hint := range catalog.Aspects {
		if before.Hints.Claims(hint) == after.Hints.Claims(hint) {
			continue
		}
		change := Change{
			Type:       HintLessSafe,
			Grade:      LessSafe,
			Hint:       hint,
			Detail:     fmt.Sprintf("%s from %s to %s", hint, before.Hints.Get(hint), after.Hints.Get(hint)),
			ByOverride: before.Override.Annotations.Get(hint) != catalog.Unset || after.Override.Annotations.Get(hint) != catalog.Unset,
		}
		if after.Hints.Claims(hint) {
			change.Type = HintSafer
			change.Grade = Compatible
		}
		c.changes = append(c.changes, change)
	}
}

func (c *comparison) compareDefinitions(before, after *Tool) {
	was := before.Definition()
	now := after.Definition()
	if was == now {
		return
	}
	was = withGapsFilled(before, after)
	now = withGapsFilled(after, before)
	c.compareText(Title, was.Title, now.Title, before.Override.Annotations.Title != "" || after.Override.Annotations.Title != "")
	c.compareText(Description, was.Description, now.Description, before.Override.Description != "" || after.Override.Description != "")
	c.compareSchemas(schemaPair{InputSchema, inputSchemaOf(was), inputSchemaOf(now)})
	c.compareSchemas(schemaPair{OutputSchema, was.OutputSchema, now.OutputSchema})
}

func (c *comparison) compareSchemas(pair schemaPair) {
	changes, isKnown := c.schemas[pair]
	if !isKnown {
		changes = compareSchemas(pair.part, pair.before, pair.after)
		c.schemas[pair] = changes
	}
	c.changes = append(c.changes, changes...)
}

func (c *comparison) compareText(part ChangeType, before, after string, byOverride bool) {
	if words := compareWords(before, after); words.changed() {
		c.changes = append(c.changes, Change{Type: part, Grade: Reworded, Detail: "the " + string(part) + " " + words.String(), Words: words, ByOverride: byOverride})
	}
}

// withGapsFilled returns a tool's definition. What its declared or saved list may leave out is taken from the other tool's list.
func withGapsFilled(t, other *Tool) catalog.Definition {
	filled := t.Definition()
	if t.Tool == nil || other.Tool == nil {
		return filled
	}
	list, whole := t.Tool.Backend.Catalog, other.Tool.Listed.Definition
	isPartial := list.Evidence != catalog.Live && other.Tool.Backend.Catalog.Evidence == catalog.Live
	if isPartial || list.LacksTitles {
		filled.Title = cmp.Or(filled.Title, whole.Title)
	}
	// MCP requires an input schema, so a record without one is only a summary of the tool.
	if isPartial && filled.InputSchema == "" {
		filled.Description = cmp.Or(filled.Description, whole.Description)
		filled.InputSchema = whole.InputSchema
		filled.OutputSchema = cmp.Or(filled.OutputSchema, whole.OutputSchema)
	}
	return filled
}

// inputSchemaOf takes a tool with no input schema to allow any arguments.
func inputSchemaOf(definition catalog.Definition) string {
	return cmp.Or(definition.InputSchema, `{"type":"object"}`)
}
