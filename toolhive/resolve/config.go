// Package resolve applies a vMCP's defaults and follows its references, to give
// the one configuration that ToolHive would run.
package resolve

import (
	"cmp"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// DefaultPrefixFormat is the prefix of the default strategy, and priority's fallback.
const DefaultPrefixFormat = "{workload}_"

// MaxToolConfigItems bounds the filter items and overrides that a vMCP's entries take from
// MCPToolConfigs, and those that its backends take. A config counts once for each use.
const MaxToolConfigItems = 50_000

var (
	groupNamePath  = groupRefPath.Child("name")
	entriesPath    = toolhive.AggregationPath.Child("tools")
	compositesPath = toolhive.ConfigPath.Child("compositeTools")
)

// Config is a vMCP's configuration with defaults applied and references followed.
type Config struct {
	Namespace *store.Namespace
	// VMCP is nil for an object that is judged alone: see Alone.
	VMCP *toolhive.VirtualMCPServer
	// Root refers to VMCP, or to the object that is judged alone.
	Root toolhive.Ref
	// Release is the ToolHive that runs it.
	Release release.Reading

	Strategy      toolhive.Strategy
	PrefixFormat  string
	PriorityOrder []string
	Visibility    toolhive.Visibility
	ExcludeAll    bool
	CodeMode      bool
	Optimizer     bool
	// PassesHeaders is set if some of a caller's headers are sent on to the backends.
	PassesHeaders bool

	// OIDCConfig and AuthzConfig are what spec.incomingAuth refers to. Each is nil
	// if there is no such reference, or if the object is missing.
	OIDCConfig  *toolhive.MCPOIDCConfig
	AuthzConfig *toolhive.MCPAuthzConfig

	Entries    []ToolsEntry
	Composites []Composite
	// Backends are sorted by name. Two may share one. The configurations of a Batch may share the slice.
	Backends []Backend
	// LeftOut are members of the group that ToolHive keeps out of the vMCP.
	LeftOut []LeftOut
	// Missing are references to objects that do not exist.
	Missing []Missing
	// Objects are Root and the definitions and tool configs that shape its tools, each once.
	Objects []toolhive.Object
}

// A ToolsEntry is one item of aggregation.tools, merged with its tool config.
type ToolsEntry struct {
	Place      toolhive.Place
	Workload   string
	ExcludeAll bool
	Filter     []string
	FilterAt   toolhive.Place
	Overrides  map[string]PlacedOverride
	// Incomplete is set while its tool config is missing.
	Incomplete bool
	// OverLimit is set if its tool config is past MaxToolConfigItems. Overrides then lacks those of the config.
	OverLimit bool
}

// A PlacedOverride is an override, and where it was written.
type PlacedOverride struct {
	toolhive.Override
	Place toolhive.Place
}

// A Composite is a composite tool, and where it was written.
type Composite struct {
	*toolhive.CompositeTool
	Place toolhive.Place
	// Identity follows it across an edit. It is its name, unless the edit renames it.
	Identity string
	// StepIdentities returns the same for its steps, by position. Nil means their ids.
	StepIdentities func() []string
}

// StepIdentity returns what follows the step at a position across an edit.
func (c *Composite) StepIdentity(position int) string {
	if c.StepIdentities == nil {
		return c.Steps[position].ID
	}
	return c.StepIdentities()[position]
}

func compositeAt(tool *toolhive.CompositeTool, place toolhive.Place) Composite {
	return Composite{CompositeTool: tool, Place: place, Identity: tool.Name}
}

// Missing is a reference to an object that does not exist.
type Missing struct {
	Ref   toolhive.Ref
	Place toolhive.Place
}

// In returns a place in the vMCP itself.
func (e *Config) In(path *toolhive.Path) toolhive.Place {
	return toolhive.Place{Object: e.Root, Path: path}
}

// VMCP works out the effective configuration of v, which need not be stored.
func VMCP(n *store.Namespace, v *toolhive.VirtualMCPServer) *Config { return NewBatch(n).VMCP(v) }

// VMCP is the function VMCP, in the batch's namespace.
func (b *Batch) VMCP(v *toolhive.VirtualMCPServer) *Config {
	n := b.Namespace
	config := &v.Spec.Config
	aggregation := &config.Aggregation
	e := &Config{
		Namespace: n, VMCP: v, Root: toolhive.RefTo(v), Objects: []toolhive.Object{v},
		Strategy:      cmp.Or(aggregation.ConflictResolution, toolhive.Prefix),
		PrefixFormat:  DefaultPrefixFormat,
		Visibility:    aggregation.DefaultToolVisibility,
		ExcludeAll:    aggregation.ExcludeAllTools,
		CodeMode:      config.CodeMode.Enabled,
		PassesHeaders: len(v.Spec.PassthroughHeaders) > 0 || len(config.PassthroughHeaders) > 0,
		Optimizer:     config.Optimizer != nil || v.Spec.EmbeddingServerRef != nil,
	}
	e.Release = releaseOf(n, v).Read(b.leaning)
	if !e.Release.Has(release.DefaultVisibility) {
		e.Visibility = ""
	}
	if !e.Release.Has(release.CodeMode) {
		e.CodeMode = false
	}
	if format := aggregation.ConflictResolutionConfig.PrefixFormat; format != nil {
		e.PrefixFormat = *format
	}
	if e.Strategy == toolhive.Priority {
		e.PriorityOrder = aggregation.ConflictResolutionConfig.PriorityOrder
	}
	r := resolver{Config: e, seen: map[toolhive.Ref]bool{}}
	if v.Group() != "" {
		r.follow(toolhive.Ref{Kind: toolhive.KindGroup, Name: v.Group()}, e.In(groupNamePath))
	}
	r.followSettings()
	e.Entries = slices.Grow(e.Entries, len(aggregation.Tools))
	var taken toolConfigItems
	for i := range aggregation.Tools {
		e.Entries = append(e.Entries, r.entry(&aggregation.Tools[i], e.In(entriesPath.At(i)), &taken))
	}
	e.Composites = slices.Grow(e.Composites, len(config.CompositeTools)+len(config.CompositeToolRefs))
	for i := range config.CompositeTools {
		e.Composites = append(e.Composites, compositeAt(&config.CompositeTools[i], e.In(compositesPath.At(i))))
	}
	for i, name := range config.CompositeToolRefs {
		ref := toolhive.Ref{Kind: toolhive.KindDefinition, Name: name.Name}
		if !r.seen[ref] {
			r.addDefinition(r.follow(ref, e.In(toolhive.ConfigPath.Child("compositeToolRefs").At(i).Child("name"))))
		}
	}
	r.join(b.membersFor(r))
	if !e.Inline() && len(config.Backends) > 0 {
		e.Backends = slices.Clone(e.Backends)
		for i := range config.Backends {
			r.addStatic(&config.Backends[i], e.In(toolhive.ConfigPath.Child("backends").At(i)))
		}
		slices.SortStableFunc(e.Backends, byName)
	}
	return e
}

// Alone works out the configuration of an object that no vMCP uses: a definition by
// itself, a workload, or a tool config with the workloads whose proxies apply it.
func Alone(n *store.Namespace, obj toolhive.Object) *Config { return NewBatch(n).alone(obj) }

func (b *Batch) alone(obj toolhive.Object) *Config {
	n := b.Namespace
	e := &Config{Namespace: n, Root: toolhive.RefTo(obj), Objects: []toolhive.Object{obj}, Strategy: toolhive.Prefix, PrefixFormat: DefaultPrefixFormat}
	e.Release = releaseOf(n, nil).Read(b.leaning)
	r := resolver{Config: e, seen: map[toolhive.Ref]bool{e.Root: true}}
	r.addDefinition(obj)
	usesNoToolConfig := func(w toolhive.Workload) bool { return w.Body().Spec.ToolConfigRef.Name == "" }
	r.join(r.readMembers(slices.DeleteFunc(n.WorkloadsOn(e.Root), usesNoToolConfig)))
	slices.SortStableFunc(e.Backends, byName)
	return e
}

func byName(a, b Backend) int { return cmp.Compare(a.Name, b.Name) }

type resolver struct {
	*Config
	seen map[toolhive.Ref]bool
}

// follow returns the object that a reference names, or notes that it is missing.
func (r resolver) follow(ref toolhive.Ref, from toolhive.Place) toolhive.Object {
	obj := r.Namespace.Get(ref)
	first := !r.seen[ref]
	r.seen[ref] = true
	switch {
	case first && obj == nil:
		r.Missing = append(r.Missing, Missing{ref, from})
	case first && ref.Kind.ShapesTools():
		r.Objects = append(r.Objects, obj)
	}
	return obj
}

func (r resolver) followSettings() {
	for _, reference := range r.VMCP.SettingReferences() {
		switch obj := r.follow(reference.Ref, r.In(reference.Path)).(type) {
		case *toolhive.MCPOIDCConfig:
			r.OIDCConfig = obj
		case *toolhive.MCPAuthzConfig:
			r.AuthzConfig = obj
		}
	}
}

func (r resolver) addDefinition(obj toolhive.Object) {
	if d, ok := obj.(*toolhive.VirtualMCPCompositeToolDefinition); ok && d.Manifest().Malformed == nil {
		r.Composites = append(r.Composites, compositeAt(&d.Spec, toolhive.Place{Object: toolhive.RefTo(d), Path: toolhive.SpecPath}))
	}
}

func (r resolver) entry(tools *toolhive.WorkloadTools, place toolhive.Place, taken *toolConfigItems) ToolsEntry {
	entry := ToolsEntry{
		Place: place, Workload: tools.Workload, ExcludeAll: tools.ExcludeAll,
		Filter: tools.Filter, FilterAt: place.Child("filter"),
	}
	if tools.ToolConfigRef != nil {
		ref := toolhive.Ref{Kind: toolhive.KindToolConfig, Name: tools.ToolConfigRef.Name}
		config, ok := r.follow(ref, place.Child("toolConfigRef").Child("name")).(*toolhive.MCPToolConfig)
		entry.Incomplete = !ok
		entry.OverLimit = ok && !taken.take(config)
		if ok && !entry.OverLimit {
			entry.Overrides = placeOverrides(config.Spec.ToolsOverride, toolhive.Place{Object: ref, Path: toolhive.SpecPath.Child("toolsOverride")})
		}
		if ok && len(entry.Filter) == 0 {
			entry.Filter = config.Spec.ToolsFilter
			entry.FilterAt = toolhive.Place{Object: ref, Path: toolhive.SpecPath.Child("toolsFilter")}
		}
	}
	inline := placeOverrides(tools.Overrides, place.Child("overrides"))
	if entry.Overrides == nil {
		entry.Overrides = inline
	} else {
		maps.Copy(entry.Overrides, inline)
	}
	return entry
}

// toolConfigItems counts towards MaxToolConfigItems.
type toolConfigItems int

// take counts one use of a config, unless that would pass the limit.
func (taken *toolConfigItems) take(config *toolhive.MCPToolConfig) bool {
	total := *taken + toolConfigItems(len(config.Spec.ToolsFilter)+len(config.Spec.ToolsOverride))
	if total > MaxToolConfigItems {
		return false
	}
	*taken = total
	return true
}

func placeOverrides(overrides map[string]toolhive.Override, at toolhive.Place) map[string]PlacedOverride {
	if len(overrides) == 0 {
		return nil
	}
	placed := make(map[string]PlacedOverride, len(overrides))
	for tool, override := range overrides {
		placed[tool] = PlacedOverride{override, at.Child(tool)}
	}
	return placed
}
