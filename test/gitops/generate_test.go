package gitops_test

import (
	"math/rand/v2"
	"slices"
)

// dottedPrefix makes a final name look like a step's "<backend>.<name>".
const dottedPrefix = "{workload}."

// The pools are small, so that one state often gives a name to something else than
// the state before it did.
var (
	backendTools = map[string][]string{
		"files": {"open", "save", "stat", "search"},
		"mail":  {"inbox", "send", "draft", "search"},
		"wiki":  {"page", "edit", "history", "search"},
	}
	proxyNames      = []string{"get", "put", "query"}
	overrideNames   = []string{"lookup", "find", "report"}
	compositeNames  = []string{"report", "digest", "summary", "triage", "search"}
	prefixFormats   = []string{"{workload}_", "{workload}-", dottedPrefix, "x_{workload}_"}
	strategies      = []string{"prefix", "prefix", "priority", "manual"}
	definitionNames = []string{"first", "second", "third"}
	serverNames     = []string{"support", "team"}
)

// A generator draws sound states.
type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) pick(pool []string) string { return pool[g.IntN(len(pool))] }

// some returns at least least of pool, in any order.
func (g generator) some(pool []string, least int) []string {
	shuffled := slices.Clone(pool)
	g.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:least+g.IntN(len(pool)-least+1)]
}

// pair draws two states, either of which can follow the other in one commit.
func (g generator) pair() (first, second state) {
	for {
		first = g.next(state{})
		second = g.next(first)
		if !needsTwoCommits(first, second) && !needsTwoCommits(second, first) {
			return first, second
		}
	}
}

// next draws the state that follows previous, which may be empty. About half of the
// backends stay as they were, because only a backend at rest can cause a denial.
func (g generator) next(previous state) state {
	for {
		s := state{map[string]backend{}, map[string]toolConfig{}, map[string]composite{}, map[string]server{}}
		g.addBackends(s, previous)
		if g.addServers(s) && g.addDefinitions(s) && s.namesAreFree() {
			return s
		}
	}
}

func (g generator) addBackends(s, previous state) {
	for _, name := range g.some(names(backendTools), 2) {
		b, existed := previous.backends[name]
		if existed && g.oneIn(2) {
			s.backends[name] = b
			if b.toolConfig != "" {
				s.toolConfigs[b.toolConfig] = previous.toolConfigs[b.toolConfig]
			}
			continue
		}
		if !existed || !g.oneIn(3) {
			b.tools = nil
			for _, toolName := range g.some(backendTools[name], 2) {
				b.tools = append(b.tools, tool{toolName, !g.oneIn(3)})
			}
		}
		b.toolConfig = ""
		if g.oneIn(2) {
			b.toolConfig = name + "-proxy"
			s.toolConfigs[b.toolConfig] = g.toolConfig(b.tools, override{Name: g.pick(proxyNames)})
		}
		s.backends[name] = b
	}
}

// toolConfig overrides one of the tools, and may hide some.
func (g generator) toolConfig(tools []tool, change override) toolConfig {
	config := toolConfig{Overrides: map[string]override{tools[g.IntN(len(tools))].name: change}}
	if g.oneIn(3) {
		var renamed []string
		for _, t := range config.proxy(tools) {
			renamed = append(renamed, t.name)
		}
		config.Filter = g.some(renamed, 1)
	}
	return config
}

// entry draws a vMCP's settings for a backend. vMCPs that use a tool config share it.
func (g generator) entry(s state, backend string) entry {
	change := override{Name: g.pick(overrideNames)}
	if g.oneIn(4) {
		change.Annotations = &hints{ReadOnly: false}
	}
	config := g.toolConfig(s.listed(backend), change)
	if g.oneIn(2) {
		return entry{Backend: backend, Filter: config.Filter, Overrides: config.Overrides}
	}
	name := backend + "-names"
	if _, drawn := s.toolConfigs[name]; !drawn {
		s.toolConfigs[name] = config
	}
	return entry{Backend: backend, ToolConfig: reference{name}}
}

// addServers reports false if it drew a vMCP whose tools collide.
func (g generator) addServers(s state) bool {
	backends := names(s.backends)
	for _, name := range g.some(serverNames, 1) {
		v := server{strategy: g.pick(strategies), definitions: g.some(definitionNames, 1)}
		switch v.strategy {
		case "prefix":
			v.prefixFormat = g.pick(prefixFormats)
		case "priority":
			v.priorityOrder = g.some(backends, len(backends))
		}
		for _, backend := range g.some(backends, 1) {
			v.entries = append(v.entries, g.entry(s, backend))
		}
		if _, sound := s.route(v); !sound {
			return false
		}
		for range g.IntN(2) {
			v.composites = append(v.composites, g.composite(s.callable(v)))
		}
		s.servers[name] = v
	}
	return true
}

// addDefinitions reports false if the users of a definition have no tool in common.
func (g generator) addDefinitions(s state) bool {
	for _, name := range definitionNames {
		var users []server
		for _, v := range s.servers {
			if slices.Contains(v.definitions, name) {
				users = append(users, v)
			}
		}
		if len(users) == 0 {
			continue
		}
		callable := s.callable(users...)
		if len(callable) == 0 {
			return false
		}
		s.definitions[name] = g.composite(callable)
	}
	return true
}

func (g generator) composite(callable map[string]bool) composite {
	var tools []string
	readOnly := true
	for range 1 + g.IntN(2) {
		name := g.pick(names(callable))
		tools = append(tools, name)
		readOnly = readOnly && callable[name]
	}
	return newComposite(g.pick(compositeNames), readOnly, tools...)
}
