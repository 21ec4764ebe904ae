package toolhive

import (
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Path leads to a field of an object. Nil is the object itself.
type Path struct {
	parent *Path
	Segment
}

// A Segment is one step of a Path: a key, or, where Index is not negative, a list position.
type Segment struct {
	Key   string
	Index int
}

// Paths that many places start from.
var (
	SpecPath        = (*Path)(nil).Child("spec")
	ConfigPath      = SpecPath.Child("config")
	AggregationPath = ConfigPath.Child("aggregation")
	StrategyPath    = AggregationPath.Child("conflictResolutionConfig")
	VisibilityPath  = AggregationPath.Child("defaultToolVisibility")
	NamePath        = (*Path)(nil).Child("metadata").Child("name")
	AnnotationsPath = (*Path)(nil).Child("metadata").Child("annotations")
)

// AuthzConfigRefPath is where a vMCP names its MCPAuthzConfig.
var AuthzConfigRefPath = IncomingAuthPath.Child("authzConfigRef")

// Child returns the path of one key below p.
func (p *Path) Child(key string) *Path { return &Path{p, Segment{key, -1}} }

// At returns the path of one position in the list at p.
func (p *Path) At(index int) *Path { return &Path{p, Segment{Index: index}} }

// Then returns the path that one more segment leads to.
func (p *Path) Then(s Segment) *Path { return &Path{p, s} }

// Parent returns the path one step up.
func (p *Path) Parent() *Path { return p.parent }

// Equal reports whether two paths lead to the same field.
func (p *Path) Equal(other *Path) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.Segment == other.Segment && p.parent.Equal(other.parent)
}

// IsWithin reports whether the path leads to the field of outer, or to something below it.
func (p *Path) IsWithin(outer *Path) bool {
	return p.Equal(outer) || p != nil && p.parent.IsWithin(outer)
}

// InList reports whether the path leads into an item of some list.
func (p *Path) InList() bool { return p != nil && (p.Index >= 0 || p.parent.InList()) }

// Segments returns the steps from the object down.
func (p *Path) Segments() []Segment {
	if p == nil {
		return nil
	}
	return append(p.parent.Segments(), p.Segment)
}

// String writes the path as Kubernetes does. Keys that are not plain words are quoted.
func (p *Path) String() string {
	var out strings.Builder
	for i, s := range p.Segments() {
		switch {
		case s.Index >= 0:
			out.WriteString("[" + strconv.Itoa(s.Index) + "]")
		case s.Key == "" || len(s.Key) > 64 || !text.IsWord(s.Key):
			out.WriteString("[" + text.Quote(s.Key) + "]")
		case i > 0:
			out.WriteString("." + s.Key)
		default:
			out.WriteString(s.Key)
		}
	}
	return text.Cut(out.String(), 400)
}

// A Place is a field of an object.
type Place struct {
	Object Ref
	Path   *Path
}

// Child returns the place of one key below p.
func (p Place) Child(key string) Place { return Place{p.Object, p.Path.Child(key)} }

// At returns the place of one position in the list at p.
func (p Place) At(index int) Place { return Place{p.Object, p.Path.At(index)} }

// SeenFrom writes the place for a reader who has viewer's manifest open.
func (p Place) SeenFrom(viewer Ref) string {
	if p.Object == viewer {
		return p.Path.String()
	}
	return p.Path.String() + " of " + p.Object.String()
}
