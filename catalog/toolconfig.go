package catalog

import (
	"maps"
	"slices"
)

// A ToolConfig is what a backend's own proxy does to the server's tools:
// it renames them, then keeps those that Allow names, unless Allow is empty.
type ToolConfig struct {
	Allow  []string          `json:"allow,omitempty"`
	Rename map[string]string `json:"rename,omitempty"`
}

// Name returns what the server's tool is called after renaming.
func (t ToolConfig) Name(own string) string {
	if name, ok := t.Rename[own]; ok {
		return name
	}
	return own
}

// indexed is a ToolConfig for many questions.
type indexed struct {
	ToolConfig
	allowed map[string]bool
	renamed map[string][]string
}

func (t ToolConfig) index() indexed {
	x := indexed{t, make(map[string]bool, len(t.Allow)), make(map[string][]string, len(t.Rename))}
	for _, name := range t.Allow {
		x.allowed[name] = true
	}
	for _, own := range slices.Sorted(maps.Keys(t.Rename)) {
		x.renamed[t.Rename[own]] = append(x.renamed[t.Rename[own]], own)
	}
	return x
}

func (x indexed) allows(name string) bool { return len(x.allowed) == 0 || x.allowed[name] }

// sources returns the server's names that could come out as name, the renamed ones first.
func (x indexed) sources(name string) []string {
	if _, renamed := x.Rename[name]; renamed {
		return x.renamed[name]
	}
	return append(slices.Clip(x.renamed[name]), name)
}

// Reflects reports whether tools could be the result of t. A declared list may
// have been written from either side of the proxy, and this tells which.
func (t ToolConfig) Reflects(tools []Tool) bool {
	x := t.index()
	return !slices.ContainsFunc(tools, func(tool Tool) bool {
		return !x.allows(tool.Name) || len(x.sources(tool.Name)) == 0
	})
}

// Under predicts the catalog once the backend's proxy applies config in place of
// c.Through. What the old filter kept out of sight stays unknown: see MayList.
func (c Catalog) Under(config ToolConfig) Catalog {
	if !c.Known() || slices.Equal(c.Through.Allow, config.Allow) && maps.Equal(c.Through.Rename, config.Rename) {
		return c
	}
	prev := c.Through.index()
	next := config.index()
	list := List{notes: slices.Clone(c.Notes)}
	c.Withheld = nil
	for _, tool := range c.Tools {
		own := tool.Name
		if sources := prev.sources(tool.Name); len(sources) > 0 {
			own = sources[0]
		}
		tool.Name = next.Name(own)
		if next.allows(tool.Name) {
			list.tools = append(list.tools, tool)
		} else {
			c.Withheld = append(c.Withheld, own)
		}
	}
	c.Tools, c.Notes = list.Finish()
	c.Through = config

	unseen := func(name string) bool {
		return next.allows(name) && slices.ContainsFunc(next.sources(name), func(own string) bool {
			return !prev.allows(prev.Name(own))
		})
	}
	if len(prev.Allow) > 0 && (len(next.Allow) == 0 || slices.ContainsFunc(next.Allow, unseen)) {
		c.unseen = unseen
	}
	return c
}
