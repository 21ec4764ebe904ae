package resolve

import (
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// MaxDeclaredObjects bounds the JSON objects, counted by their braces, in the tools that
// the members of one group declare. A tool takes ten times as much memory as its shortest text.
const MaxDeclaredObjects = 100_000

// A Batch resolves vMCPs in one view of a namespace, and reads each group's
// members only once. It is not safe for concurrent use.
type Batch struct {
	Namespace *store.Namespace
	groups    map[groupKey]*members
	leaning   release.Leaning
}

// A groupKey is equal for vMCPs that have the same members, provided that neither chooses credentials of its own.
type groupKey struct {
	name    string
	release release.Release
}

// NewBatch returns a batch that has read nothing yet.
func NewBatch(n *store.Namespace) *Batch {
	return &Batch{Namespace: n, groups: map[groupKey]*members{}}
}

// members are some workloads as backends, before any vMCP's credentials are tried on them.
type members struct {
	backends []Backend
	leftOut  []LeftOut
	// references are those that the backends make, in order.
	references []reference
	taken      toolConfigItems
	// declared counts towards MaxDeclaredObjects.
	declared int
}

type reference struct {
	to   toolhive.Ref
	from toolhive.Place
}

// membersFor returns the members of a vMCP's group.
func (b *Batch) membersFor(r resolver) *members {
	key := groupKey{r.VMCP.Group(), r.Release.Release}
	auth := &r.VMCP.Spec.OutgoingAuth
	shareable := !r.Inline() && auth.Default.ConfigName() == "" && len(auth.Backends) == 0
	if shared := b.groups[key]; shared != nil && shareable {
		return shared
	}
	m := r.readMembers(b.Namespace.Members(key.name))
	// Members that rest on a guess about the release are not shared, so that each vMCP's Reading records the guess.
	if shareable && !r.Release.Guessed() {
		b.groups[key] = m
	}
	return m
}

func (r resolver) readMembers(workloads []toolhive.Workload) *members {
	m := &members{backends: make([]Backend, 0, len(workloads))}
	for _, w := range workloads {
		r.addMember(m, w)
	}
	return m
}

func (r resolver) addMember(m *members, w toolhive.Workload) {
	ref := toolhive.RefTo(w)
	spec := &w.Body().Spec
	b := Backend{Namespace: r.Namespace.Name, Name: ref.Name, Workload: w, Place: toolhive.Place{Object: ref, Path: groupRefPath}}
	b.HandshakeFirst = !r.Release.Has(release.StatelessEraFirst)
	if loss := r.exclusionOf(w); loss != nil {
		m.leftOut = append(m.leftOut, LeftOut{Ref: ref, Loss: *loss})
		return
	}
	if name := spec.ExternalAuthConfigRef.Name; name != "" && r.VMCP != nil {
		from := toolhive.Place{Object: ref, Path: ownAuthPath.Child("name")}
		m.references = append(m.references, reference{toolhive.Ref{Kind: toolhive.KindAuthConfig, Name: name}, from})
	}
	if name := spec.ToolConfigRef.Name; name != "" {
		to := toolhive.Ref{Kind: toolhive.KindToolConfig, Name: name}
		from := toolhive.Place{Object: ref, Path: toolhive.SpecPath.Child("toolConfigRef").Child("name")}
		m.references = append(m.references, reference{to, from})
		b.ToolConfig, _ = r.Namespace.Get(to).(*toolhive.MCPToolConfig)
		if b.ToolConfig == nil {
			b.wait("its MCPToolConfig %s does not exist", text.Quote(name))
		}
	}
	if stored, ok := r.Namespace.Stored(ref).(toolhive.Workload); ok {
		r.locate(&b, stored)
		b.Changing = stored != w && !sameServer(spec, &stored.Body().Spec)
	} else {
		b.wait("it is not stored yet")
	}
	m.limitToolConfig(&b)
	m.limitDeclared(&b)
	m.backends = append(m.backends, b)
}

// limitToolConfig counts both the proposed tool config and the stored one, if they differ.
func (m *members) limitToolConfig(b *Backend) {
	for _, config := range slices.Compact([]*toolhive.MCPToolConfig{b.ToolConfig, b.Endpoint.Through}) {
		if config != nil && !m.taken.take(config) {
			b.ToolConfig = nil
			b.Endpoint.Through = nil
			b.OverLimit = true
			b.wait("its MCPToolConfig %s is over a limit", text.Quote(config.Name))
		}
	}
}

func (m *members) limitDeclared(b *Backend) {
	objects := strings.Count(b.Workload.GetAnnotations()[toolhive.DeclaredAnnotation], "{")
	b.declaresTooMuch = m.declared+objects > MaxDeclaredObjects
	if !b.declaresTooMuch {
		m.declared += objects
	}
}

// join makes the members the configuration's backends. It copies them only if
// one of them refuses this vMCP's credentials.
func (r resolver) join(m *members) {
	r.Backends = m.backends
	r.LeftOut = m.leftOut
	for _, reference := range m.references {
		r.follow(reference.to, reference.from)
	}
	copied := false
	for i := range m.backends {
		b := &m.backends[i]
		refusal := r.refusalOf(b, b.Workload.Body().Spec.ExternalAuthConfigRef.Name)
		if refusal == nil {
			continue
		}
		if !copied {
			r.Backends = slices.Clone(m.backends)
			copied = true
		}
		r.Backends[i].Loss = refusal
	}
}

// Of returns the configuration of a vMCP, or of another object alone. It is nil if there is no such object.
func (b *Batch) Of(root toolhive.Ref) *Config {
	return b.of(b.Namespace.Get(root))
}

func (b *Batch) of(root toolhive.Object) *Config {
	switch obj := root.(type) {
	case nil:
		return nil
	case *toolhive.VirtualMCPServer:
		return b.VMCP(obj)
	default:
		return b.alone(obj)
	}
}
