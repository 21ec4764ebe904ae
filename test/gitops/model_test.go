package gitops_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// This file models how ToolHive names tools, for the few settings that the generator
// uses. It shares no code with vmcp-guard, so that it can tell which states are sound.

// apply returns the tool as a config renames it, and whether the config shows it.
func (c toolConfig) apply(t tool) (tool, bool) {
	override := c.Overrides[t.name]
	t.name = cmp.Or(override.Name, t.name)
	if override.Annotations != nil {
		t.readOnly = override.Annotations.ReadOnly
	}
	return t, len(c.Filter) == 0 || slices.Contains(c.Filter, t.name)
}

// proxy returns what a backend's proxy lists under this config.
func (c toolConfig) proxy(tools []tool) []tool {
	var listed []tool
	for _, original := range tools {
		renamed, shown := c.apply(original)
		if shown {
			listed = append(listed, tool{renamed.name, original.readOnly})
		}
	}
	return listed
}

// listed returns the tools that a vMCP gets from a backend.
func (s state) listed(name string) []tool {
	b := s.backends[name]
	return s.toolConfigs[b.toolConfig].proxy(b.tools)
}

// A routedTool is a backend's tool as one vMCP knows it.
type routedTool struct {
	tool
	// dotted is the other way for a step to name it: "<backend>.<listed name>".
	dotted string
	shown  bool
}

// route returns a vMCP's tools under their final names. It reports false if two collide.
func (s state) route(v server) (map[string]routedTool, bool) {
	routed := map[string]routedTool{}
	order := names(s.backends)
	if v.strategy == "priority" {
		order = v.priorityOrder
	}
	for _, backend := range order {
		config := s.entryConfig(v, backend)
		for _, listed := range s.listed(backend) {
			final, shown := config.apply(listed)
			if v.strategy == "prefix" {
				final.name = strings.ReplaceAll(v.prefixFormat, "{workload}", backend) + final.name
			}
			_, taken := routed[final.name]
			if !taken {
				routed[final.name] = routedTool{final, backend + "." + listed.name, shown}
			} else if v.strategy != "priority" {
				return nil, false
			}
		}
	}
	return routed, true
}

func (s state) entryConfig(v server, backend string) toolConfig {
	for _, entry := range v.entries {
		if entry.Backend != backend {
			continue
		}
		if entry.ToolConfig.Name != "" {
			return s.toolConfigs[entry.ToolConfig.Name]
		}
		return toolConfig{entry.Filter, entry.Overrides}
	}
	return toolConfig{}
}

// callable returns each name that a step may call in every one of the vMCPs, and
// whether a composite of that step may claim to be read-only in all of them.
func (s state) callable(servers ...server) map[string]bool {
	var common map[string]bool
	for _, v := range servers {
		own := map[string]bool{}
		routed, _ := s.route(v)
		for _, t := range routed {
			own[t.dotted] = t.readOnly && t.shown
		}
		for _, t := range routed {
			own[t.name] = t.readOnly && t.shown
		}
		if common == nil {
			common = own
		}
		for name := range common {
			readOnly, ok := own[name]
			common[name] = common[name] && readOnly
			if !ok {
				delete(common, name)
			}
		}
	}
	return common
}

// namesAreFree reports whether every composite of every vMCP has a name of its own.
func (s state) namesAreFree() bool {
	for _, v := range s.servers {
		routed, _ := s.route(v)
		composites := slices.Clone(v.composites)
		for _, name := range v.definitions {
			composites = append(composites, s.definitions[name])
		}
		for _, c := range composites {
			if routed[c.Name].shown {
				return false
			}
			routed[c.Name] = routedTool{shown: true}
		}
	}
	return true
}

// needsTwoCommits reports whether Flux and Helm cannot go from one state to the other
// in one commit. docs/gitops.md lists these two cases. In each, the webhook gets
// exactly the request that a real mistake would send.
func needsTwoCommits(from, to state) bool {
	return collidesUntilPruned(from, to) || awaitsDottedPrefix(from, to)
}

// collidesUntilPruned reports whether a state is sound only once the backends that it removes are gone.
func collidesUntilPruned(from, to state) bool {
	unpruned := state{maps.Clone(to.backends), maps.Clone(from.toolConfigs), to.definitions, maps.Clone(to.servers)}
	maps.Copy(unpruned.toolConfigs, to.toolConfigs)
	var removed []string
	for _, name := range names(from.backends) {
		if _, kept := to.backends[name]; !kept {
			unpruned.backends[name] = from.backends[name]
			removed = append(removed, name)
		}
	}
	for name, v := range to.servers {
		v.priorityOrder = slices.Concat(v.priorityOrder, removed)
		unpruned.servers[name] = v
		if _, sound := unpruned.route(v); !sound {
			return true
		}
	}
	return !unpruned.namesAreFree()
}

// awaitsDottedPrefix reports whether a definition calls "<backend>.<new name>" while
// a stored vMCP that uses it has another prefix.
func awaitsDottedPrefix(from, to state) bool {
	callsRenamed := func(s step) bool {
		backend, name, dotted := strings.Cut(s.Tool, ".")
		return dotted && !slices.ContainsFunc(to.listed(backend), func(t tool) bool { return t.name == name })
	}
	for _, v := range from.servers {
		for _, name := range v.definitions {
			if v.prefixFormat != dottedPrefix && slices.ContainsFunc(to.definitions[name].Steps, callsRenamed) {
				return true
			}
		}
	}
	return false
}
