package tooldiff

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/each"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxSchemaChanges is how many changes of one grade a person is told of one schema.
const maxSchemaChanges = 20

// An effect says what a change does to the values that a schema allows.
type effect int

const (
	narrower effect = iota
	wider
	// different is both, or not known.
	different
)

// A schemaComparison gathers the changes between two canonical schemas.
type schemaComparison struct {
	// part is InputSchema or OutputSchema.
	part          ChangeType
	before, after *document
	// limit bounds the changes of one grade that are told.
	limit   int
	changes []Change
	counts  map[Grade]int

	// enclosing has, for each pair of schemas around the place that is being compared, whether their change is harmless.
	enclosing []func() bool
	// following are the pairs of alternatives that are being compared further up. Their text is left to compareMovedText.
	following map[[2]string]bool
}

// A location is a place in a schema, such as "filter.tags[]". The root has no path.
type location struct {
	path  string
	depth int
}

func (l location) child(suffix string) location {
	return location{path: strings.TrimPrefix(text.Cut(l.path+suffix, 200), "."), depth: l.depth + 1}
}

// compareSchemas grades the changes to a tool's input or output schema. Clients write
// the input and read the output, so a narrower input breaks them, and a wider output.
func compareSchemas(part ChangeType, before, after string) []Change {
	if before == after {
		return nil
	}
	was, now := canonicalSchema(before), canonicalSchema(after)
	budget := 100 * (len(was) + len(now))
	c := schemaComparison{
		part: part, before: newDocument(was, budget), after: newDocument(now, budget),
		limit: text.Room(maxSchemaChanges), counts: map[Grade]int{}, following: map[[2]string]bool{},
	}
	var root location
	switch {
	case bytes.Equal(was, now):
		return nil
	case was == nil:
		c.report(narrower, root, "is new")
		c.reportText(root, "text", "", textOf(now))
	case now == nil:
		c.report(wider, root, "is gone")
	default:
		c.compare(root, was, now)
	}
	if len(c.changes) == 0 {
		c.add(Compatible, root, "is written differently", Words{})
	}
	for _, grade := range Grades {
		if rest := c.counts[grade] - c.limit; rest > 0 {
			c.changes = append(c.changes, Change{Type: part, Grade: grade, Detail: c.subject(root) + " has " + text.Count(rest, "more such change")})
		}
	}
	return c.changes
}

func (c *schemaComparison) subject(at location) string {
	switch {
	case at.path == "":
		return "the " + strings.ReplaceAll(string(c.part), "-", " ")
	case c.part == InputSchema:
		return "argument " + text.Quote(at.path)
	default:
		return "result field " + text.Quote(at.path)
	}
}

func (c *schemaComparison) add(grade Grade, at location, predicate string, words Words) {
	c.counts[grade]++
	if c.counts[grade] <= c.limit {
		c.changes = append(c.changes, Change{Type: c.part, Grade: grade, Detail: c.subject(at) + " " + predicate, Words: words})
	}
}

func (c *schemaComparison) report(e effect, at location, predicate string) {
	grade := Breaking
	if c.part == InputSchema && e == wider || c.part == OutputSchema && e == narrower || c.isHarmless() {
		grade = Compatible
	}
	c.add(grade, at, predicate, Words{})
}

// isHarmless reports whether a schema around the current place takes all that it did, or gives nothing that it did not.
func (c *schemaComparison) isHarmless() bool {
	return slices.ContainsFunc(c.enclosing, func(isHarmless func() bool) bool { return isHarmless() })
}

func (c *schemaComparison) keepsValues(before, after jsontext.Value) bool {
	if c.part == InputSchema {
		return (&inclusion{c.before, c.after, map[[2]string]bool{}}).holds(before, after, 0)
	}
	return (&inclusion{c.after, c.before, map[[2]string]bool{}}).holds(after, before, 0)
}

func (c *schemaComparison) reportText(at location, what, before, after string) {
	if len(c.following) > 0 {
		return
	}
	if c.counts[Reworded] >= c.limit && before != after {
		c.counts[Reworded]++ // It will only be counted, so its words are not needed.
		return
	}
	if words := compareWords(before, after); words.changed() {
		c.add(Reworded, at, words.String()+" in its "+what, words)
	}
}

// compare takes an absent schema to allow anything.
func (c *schemaComparison) compare(at location, before, after jsontext.Value) {
	if bytes.Equal(before, after) {
		return
	}
	c.enclosing = append(c.enclosing, sync.OnceValue(func() bool { return c.keepsValues(before, after) }))
	defer func() { c.enclosing = c.enclosing[:len(c.enclosing)-1] }()
	was, wasObject := objectOf(before)
	now, isObject := objectOf(after)
	switch {
	case after.Kind() == 'f':
		c.report(narrower, at, "is no longer allowed")
	case before.Kind() == 'f':
		c.report(wider, at, "is now allowed")
		c.reportText(at, "text", "", textOf(after))
	case at.depth > catalog.MaxSchemaDepth || !wasObject && before != nil || !isObject && after != nil:
		c.report(different, at, "has changed")
		c.reportText(at, "text", textOf(before), textOf(after))
	case isReshaped(was, now):
		for _, keyword := range []string{"$defs", "definitions"} {
			c.compareDefinitions(at, keyword, was[keyword], now[keyword])
			delete(was, keyword)
			delete(now, keyword)
		}
		c.compareReshaped(at, encode(was), encode(now))
	default:
		c.compareProperties(at, was, now)
		for _, keyword := range keysOf(was, now) {
			if !bytes.Equal(was[keyword], now[keyword]) {
				c.compareKeyword(at, keyword, was[keyword], now[keyword])
			}
		}
	}
}

func (c *schemaComparison) compareProperties(at location, before, after object) {
	was, _ := objectOf(before["properties"])
	now, _ := objectOf(after["properties"])
	wasRequired, isRequired := requiredOf(before), requiredOf(after)
	for _, name := range keysOf(was, now) {
		child := at.child("." + name)
		switch {
		case now[name] == nil:
			// Even where the schema still lets it through, it no longer does what it did.
			c.add(Breaking, child, "is gone", Words{})
			delete(wasRequired, name)
		case was[name] != nil:
			c.compare(child, was[name], now[name])
		case isRequired[name] != nil:
			c.report(narrower, child, "is new, and required")
			c.reportText(child, "text", "", textOf(now[name]))
			wasRequired[name] = isRequired[name]
		default:
			c.add(Compatible, child, "is new, and optional", Words{})
			c.reportText(child, "text", "", textOf(now[name]))
		}
	}
	for _, name := range keysOf(wasRequired, isRequired) {
		if wasRequired[name] == nil {
			c.report(narrower, at.child("."+name), "is now required")
		} else if isRequired[name] == nil {
			c.report(wider, at.child("."+name), "is no longer required")
		}
	}
}

func requiredOf(schema object) object {
	names := object{}
	for _, name := range elementsOf(schema["required"]) {
		names[stringOf(name)] = name
	}
	return names
}

func (c *schemaComparison) compareKeyword(at location, keyword string, before, after jsontext.Value) {
	switch known := catalog.KeywordOf(keyword); {
	case keyword == "properties" || keyword == "required":
		// compareProperties has done these.
	case keyword == "type":
		c.report(effectOnSet(withIntegers(before), withIntegers(after)), at, fromTo("type", typeNames(before), typeNames(after)))
	case keyword == "enum" && before != nil && after != nil:
		c.compareEnums(at, elementsOf(before), elementsOf(after))
	case keyword == "items":
		c.compare(at.child("[]"), before, after)
	case keyword == "additionalProperties":
		c.compare(at.child(".*"), before, after)
	case holdsDefinitions(keyword):
		c.compareDefinitions(at, keyword, before, after)
	case known.Bound != catalog.NoBound:
		c.report(effectOfConstraint(keyword, before, after), at, fromTo(keyword, shown(before), shown(after)))
	case constrains(keyword):
		c.report(effectOfConstraint(keyword, before, after), at, "changes its "+keyword)
		c.reportText(at, keyword, textOf(before), textOf(after))
	case text.IsWord(keyword):
		c.reportText(at, text.Cut(keyword, 100), stringOf(before), stringOf(after))
	default:
		c.reportText(at, text.Quote(keyword), stringOf(before), stringOf(after))
	}
}

func fromTo(keyword, before, after string) string {
	return fmt.Sprintf("changes %s from %s to %s", keyword, cmp.Or(before, "unset"), cmp.Or(after, "unset"))
}

// shown returns a JSON value as it may stand in a message.
func shown(value jsontext.Value) string { return text.Plain(string(value), 100) }

func typeNames(types jsontext.Value) string {
	var names []string
	for _, name := range elementsOf(types) {
		names = append(names, shown(name))
	}
	return text.Cut(strings.Join(names, " or "), 200)
}

// withIntegers returns a list of types, with "integer" added if "number" covers it.
func withIntegers(types jsontext.Value) []jsontext.Value {
	names := elementsOf(types)
	if slices.ContainsFunc(names, func(name jsontext.Value) bool { return stringOf(name) == "number" }) {
		names = append(names, encode("integer"))
	}
	return names
}

// without returns the elements of a that are not in b.
func without(a, b []jsontext.Value) []jsontext.Value {
	unwanted := make(map[string]bool, len(b))
	for _, element := range b {
		unwanted[string(element)] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(element jsontext.Value) bool { return unwanted[string(element)] })
}

// effectOnSet compares two sets of allowed things. Nil allows everything.
func effectOnSet(before, after []jsontext.Value) effect {
	switch {
	case before == nil:
		return narrower
	case after == nil || len(without(before, after)) == 0:
		return wider
	case len(without(after, before)) == 0:
		return narrower
	default:
		return different
	}
}

func effectOfConstraint(keyword string, before, after jsontext.Value) effect {
	was, wasErr := strconv.ParseFloat(string(before), 64)
	now, nowErr := strconv.ParseFloat(string(after), 64)
	switch bound := catalog.KeywordOf(keyword).Bound; {
	case before == nil:
		return narrower
	case after == nil:
		return wider
	case wasErr != nil || nowErr != nil:
		return different
	case bound == catalog.LowerBound && now < was, bound == catalog.UpperBound && now > was:
		return wider
	case bound == catalog.LowerBound, bound == catalog.UpperBound:
		return narrower
	default:
		return different
	}
}

func (c *schemaComparison) compareEnums(at location, before, after []jsontext.Value) {
	if removed := without(before, after); len(removed) > 0 {
		c.report(narrower, at, "can no longer be "+shownAll(removed))
	}
	if added := without(after, before); len(added) > 0 {
		c.report(wider, at, "can now be "+shownAll(added))
	}
}

func shownAll(values []jsontext.Value) string {
	return text.Join(each.Map(values, shown))
}

// compareDefinitions compares the schemas that $ref points to. One that comes or goes
// changes no value by itself: the changed $ref is what is graded.
func (c *schemaComparison) compareDefinitions(at location, keyword string, before, after jsontext.Value) {
	// What was found of the schemas around these did not look into them.
	enclosing := c.enclosing
	c.enclosing = nil
	defer func() { c.enclosing = enclosing }()
	was, _ := objectOf(before)
	now, _ := objectOf(after)
	for _, name := range keysOf(was, now) {
		child := at.child("." + keyword + "." + name)
		if was[name] != nil && now[name] != nil {
			c.compare(child, was[name], now[name])
		} else {
			c.compareMovedText(child, was[name], now[name])
		}
	}
}

// textOf joins every title and description in a schema, at any depth.
func textOf(schema jsontext.Value) string {
	dec := jsontext.NewDecoder(bytes.NewReader(schema), jsontext.AllowDuplicateNames(true))
	var texts []string
	isText := false
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return strings.Join(texts, " ")
		}
		if isText && token.Kind() == '"' {
			texts = append(texts, token.String())
		}
		container, tokens := dec.StackIndex(dec.StackDepth())
		isKey := container == '{' && tokens%2 == 1
		isText = isKey && (token.String() == "description" || token.String() == "title")
	}
}
