package crd

import (
	_ "embed" // for fields.txt
	"slices"
	"strings"
	"sync"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// CompleteUpTo is the last release whose CRDs the table was held to. From IncompleteFrom on, a release may have fields that it lacks.
const (
	CompleteUpTo   = "v0.44"
	IncompleteFrom = "v0.45"
)

// A Part is something about a vMCP that is not checked, or only in part.
type Part struct {
	ID string `json:"id"`
	// Name stands for it in a list.
	Name string `json:"name"`
	// Sentence is its line in the README.
	Sentence string `json:"-"`
}

// A Mark is what the table says of a field.
type Mark struct {
	// Checked is set if the rules cover what the field can break.
	Checked bool
	// NotChecked is the part that it belongs to, or nil. A field that is neither has no bearing on a vMCP.
	NotChecked *Part
	// For a field that came after CompleteUpTo, Since is the first release that may have it, and By the first that is known to.
	Since, By string
}

// tableText explains its own format.
//
//go:embed fields.txt
var tableText string

type table struct {
	parts    []*Part
	sections map[string]*Fields
}

var theTable = sync.OnceValue(func() *table {
	t := &table{sections: map[string]*Fields{}}
	var section *Fields
	for line := range strings.Lines(tableText) {
		switch line = strings.TrimSpace(line); {
		case line == "" || strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, "part "):
			cells := strings.Split(strings.TrimPrefix(line, "part "), " | ")
			t.parts = append(t.parts, &Part{ID: cells[0], Name: cells[1], Sentence: cells[2]})
		case strings.HasPrefix(line, "["):
			section = t.section(strings.Trim(line, "[]"))
		default:
			t.addFields(section, line)
		}
	}
	return t
})

// section returns the section of a name, which may be filled in later.
func (t *table) section(name string) *Fields {
	if t.sections[name] == nil {
		t.sections[name] = &Fields{Keys: map[string]*Fields{}}
	}
	return t.sections[name]
}

// addFields reads a line "MARK: FIELD...".
func (t *table) addFields(section *Fields, line string) {
	markText, list, _ := strings.Cut(line, ":")
	mark := t.readMark(markText)
	for entry := range strings.FieldsSeq(list) {
		key, typeName, typed := strings.Cut(entry, "=")
		field := &Fields{Mark: mark}
		if itemType, many := strings.CutPrefix(typeName, "*"); many {
			field.Each = t.section(itemType)
		} else if typed {
			field.Keys = t.section(typeName).Keys
		}
		section.Keys[key] = field
	}
}

func (t *table) readMark(text string) Mark {
	word, releases, _ := strings.Cut(text, " ")
	mark := Mark{Checked: word == "checked"}
	mark.Since, mark.By, _ = strings.Cut(releases, "-")
	if i := slices.IndexFunc(t.parts, func(p *Part) bool { return p.ID == word }); i >= 0 {
		mark.NotChecked = t.parts[i]
	} else if !mark.Checked && word != "no-bearing" {
		panic("fields.txt has the unknown mark " + word)
	}
	return mark
}

// ModelledFields returns the table's fields of a kind's spec, or nil for a kind that is not ToolHive's.
func ModelledFields(kind toolhive.Kind) *Fields { return theTable().sections[string(kind)] }

// Bears reports whether a verdict may rest on the field of a kind at path, which starts at spec.
// It is false within a field that the table marks as of no bearing.
func Bears(kind toolhive.Kind, path *toolhive.Path) bool {
	f := ModelledFields(kind)
	for _, segment := range path.Segments()[1:] {
		isField := f != nil && f.Keys != nil
		f, _ = f.child(segment.Key)
		if isField && f != nil && !f.Mark.Checked && f.Mark.NotChecked == nil {
			return false
		}
	}
	return true
}

// Parts returns every part, in the order in which reports name them.
func Parts() []*Part { return slices.Clone(theTable().parts) }

// Names lists all of some parts.
func Names(parts []*Part) string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return strings.Join(names, "; ")
}
