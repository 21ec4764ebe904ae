package main

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/each"
)

var (
	readVerbs  = strings.Fields("get list search read count describe export compare find preview")
	writeVerbs = strings.Fields("create update delete archive assign merge close publish move sync")
	nouns      = strings.Fields(`issue comment branch commit release label project board ticket page file folder channel message
		user team invoice order customer report alert metric deployment cluster secret policy table query event document`)
	qualifiers = strings.Fields("history summary details status owners tags links settings")
	prose      = strings.Fields(`the a of for with that when given returns optional current each every only result results name
		identifier value filter default maximum order sorted matching existing new specified request access permission`)
)

// A shape is the size of one group and of the vMCPs over it.
type shape struct{ backends, tools, composites, steps int } // tools a backend, steps a composite

var (
	smallShape = shape{backends: 10, tools: 30, composites: 10, steps: 3}
	largeShape = shape{backends: 100, tools: 50, composites: 100, steps: 3}
)

type backend struct {
	name  string
	tools []tool
}

type tool struct {
	Name         string  `json:"name"`
	Description  string  `json:"description"`
	InputSchema  *schema `json:"inputSchema"`
	OutputSchema *schema `json:"outputSchema,omitempty"`
	Annotations  hints   `json:"annotations"`
}

type hints struct {
	Title    string `json:"title,omitempty"`
	ReadOnly bool   `json:"readOnlyHint"`
}

type schema struct {
	Type        string             `json:"type"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Maximum     int                `json:"maximum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
}

// A generator makes catalogs and configurations from a seed.
type generator struct{ *rand.Rand }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

// backends have distinct tools of a little over 1 kB each, like GitHub's MCP server.
func (g generator) backends(s shape) []backend {
	backends := make([]backend, s.backends)
	for i := range backends {
		b := &backends[i]
		b.name = pick(g, nouns) + "-" + strconv.Itoa(i)
		for taken := map[string]bool{}; len(b.tools) < s.tools; {
			if t := g.tool(len(b.tools)%2 == 0); !taken[t.Name] {
				taken[t.Name] = true
				b.tools = append(b.tools, t)
			}
		}
	}
	return backends
}

func (g generator) tool(readOnly bool) tool {
	verbs := writeVerbs
	if readOnly {
		verbs = readVerbs
	}
	t := tool{
		Name:        pick(g, verbs) + "_" + pick(g, nouns),
		Description: g.sentence(10 + g.IntN(30)),
		InputSchema: g.object(3+g.IntN(7), true),
		Annotations: hints{g.sentence(3), readOnly},
	}
	if g.IntN(2) == 0 {
		t.Name += "_" + pick(g, qualifiers)
	}
	if g.IntN(3) == 0 {
		t.OutputSchema = g.object(2+g.IntN(3), false)
	}
	return t
}

// object requires one to three of its properties.
func (g generator) object(properties int, nest bool) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}}
	required := 1 + g.IntN(3)
	for i, noun := range g.Perm(len(nouns))[:properties] {
		name := nouns[noun] + pick(g, []string{"", "_id", "_name", "_ref"})
		s.Properties[name] = g.property(nest)
		s.Properties[name].Description = g.sentence(4 + g.IntN(10))
		if i < required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

func (g generator) property(nest bool) *schema {
	switch roll := g.IntN(20); {
	case roll < 3:
		return &schema{Type: "integer", Maximum: 100 + g.IntN(900)}
	case roll < 5:
		return &schema{Type: "boolean"}
	case roll < 8:
		return &schema{Type: "string", Enum: qualifiers[g.IntN(3) : 5+g.IntN(3)]}
	case roll < 10:
		return &schema{Type: "array", Items: &schema{Type: "string"}}
	case roll < 11 && nest:
		return g.object(2+g.IntN(2), false)
	default:
		return &schema{Type: "string"}
	}
}

func (g generator) sentence(words int) string {
	text := []string{pick(g, nouns)}
	for range words - 1 {
		text = append(text, pick(g, prose))
	}
	return strings.Join(text, " ") + "."
}

func (b backend) rawTools() []json.RawMessage {
	return each.Map(b.tools, marshal)
}

// marshal encodes one of this program's own types, which cannot fail.
func marshal[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
