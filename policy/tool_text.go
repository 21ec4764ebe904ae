// tool-text guards against text that a model reads and a reviewer cannot see.
// Instructions can be hidden in it.

package policy

import (
	"fmt"
	"hash/maphash"
	"strings"
	"weak"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/served"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func toolText(facts *Facts) []Finding {
	var r report
	var reader catalog.DefinitionReader
	invisibleIn := func(entry surface.Served) string {
		tool := served.NewTool(facts.Surface, entry)
		return findInvisible(entry.Name, tool.Definition(&reader))
	}
	for _, b := range facts.Backends {
		suspects := textOf(&b.Catalog).suspects
		var tools []surface.Served
		var clauses []string
		for i := range b.Tools {
			t := &b.Tools[i]
			_, overridden := t.Override()
			if !t.Shown() || !suspects[i] && !overridden && b.ToolConfig == nil && text.FindInvisible(t.Name) == "" {
				continue
			}
			entry := surface.Served{Name: t.Name, Tool: t}
			if clause := invisibleIn(entry); clause != "" {
				tools = append(tools, entry)
				clauses = append(clauses, clause)
			}
		}
		if len(tools) > 0 {
			f := invisibleFinding(facts.Config.In(toolhive.AggregationPath), key("backend", b.Name), clauses)
			f.Remedy = fmt.Sprintf(`Look at it with "vmcp-guard tools", and hide the tool until you trust backend %s or its override.`, text.Quote(b.Name))
			f.Parts = partsOf(tools)
			f.Doubt = doubtOfList(b)
			r.add(f)
		}
	}
	for _, c := range facts.Composites {
		if c.Dropped != surface.Kept {
			continue
		}
		if clause := invisibleIn(surface.Served{Name: c.Name, Composite: c}); clause != "" {
			r.add(invisibleFinding(c.Place, key("composite", c.Identity), []string{clause}))
		}
	}
	return r.findings
}

func invisibleFinding(place toolhive.Place, identity string, clauses []string) Finding {
	return Finding{
		Place: place, Key: identity, Remedy: "Remove the characters.",
		Message: text.Clauses(clauses) + ". A model reads such text, and a reviewer cannot see it.",
	}
}

// findInvisible returns a clause about the first text of a tool that has invisible characters, or "".
func findInvisible(name string, definition catalog.Definition) string {
	for _, field := range []struct{ name, found string }{
		{"name", text.FindInvisible(name)},
		{"title", text.FindInvisible(definition.Title)},
		{"description", text.FindInvisible(definition.Description)},
		{"input schema", findInvisibleInJSON(definition.InputSchema)},
		{"output schema", findInvisibleInJSON(definition.OutputSchema)},
	} {
		if field.found != "" {
			return fmt.Sprintf("the %s of %s has %s", field.name, text.Quote(name), field.found)
		}
	}
	return ""
}

func findInvisibleInJSON(data string) string {
	plain := !strings.ContainsFunc(data, func(r rune) bool { return r > '~' || r == '\\' })
	if plain {
		return ""
	}
	dec := jsontext.NewDecoder(strings.NewReader(data), jsonutil.Lenient)
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return ""
		}
		if token.Kind() != jsontext.KindString {
			continue
		}
		if found := text.FindInvisible(token.String()); found != "" {
			return found
		}
	}
}

// listText is what the rules need of the text of a tool list, which is costly to unpack.
type listText struct {
	// suspects holds the positions of the tools that have invisible characters.
	suspects map[int]bool
	// sum is a hash of the tools' names, descriptions and hints.
	sum uint64
}

var (
	textSeed = maphash.MakeSeed()
	// listTexts is keyed by a list's first tool. Lists are never modified, and the key does not keep one alive.
	listTexts, _ = lru.New[weak.Pointer[catalog.Tool], listText](4096)
)

func textOf(list *catalog.Catalog) listText {
	if len(list.Tools) == 0 {
		return listText{}
	}
	identity := weak.Make(&list.Tools[0])
	result, known := listTexts.Get(identity)
	if known {
		return result
	}
	var reader catalog.DefinitionReader
	var h maphash.Hash
	h.SetSeed(textSeed)
	for i := range list.Tools {
		t := &list.Tools[i]
		definition := reader.Read(t.Definition)
		maphash.WriteComparable(&h, [2]string{t.Name, definition.Description})
		maphash.WriteComparable(&h, t.Hints)
		if findInvisible(t.Name, definition) == "" {
			continue
		}
		if result.suspects == nil {
			result.suspects = map[int]bool{}
		}
		result.suspects[i] = true
	}
	result.sum = h.Sum64()
	listTexts.Add(identity, result)
	return result
}
