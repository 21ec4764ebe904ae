// Package authz works out what a vMCP's Cedar policies let callers do, as ToolHive
// applies them. It is pure.
//
// Of finds a vMCP's policies. Audiences names the callers that they tell apart, and Grants answers for one.
// Analyze answers for every caller at once, without knowing their claims.
package authz

import (
	"cmp"
	"errors"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// A ConfigMapValue is what a read of one key of a ConfigMap gave.
type ConfigMapValue struct {
	Text string
	// Err completes the sentence "The ConfigMap ...". It is shown to users.
	Err error
}

// Policies are the Cedar policies of one vMCP, or of an MCPAuthzConfig alone, and where they are written.
type Policies struct {
	// Set is nil if they could not be read. Unread then says why, as a clause.
	*Set
	Unread string
	// Holder is the object that has their text.
	Holder toolhive.Ref
	// ConfigMap is set if Holder is one.
	ConfigMap *toolhive.KeyRef
	// ListAt, EntitiesAt and GroupTypeAt are the fields that give each part. For what
	// is in a ConfigMap, that is the vMCP's reference to it.
	ListAt, EntitiesAt, GroupTypeAt toolhive.Place
	// Anonymous is set if the vMCP takes everyone for the anonymous caller.
	Anonymous bool

	server       string
	nestedClaims bool
	falseHints   falseHints
}

// ConfigMapOf returns the key of a ConfigMap from which a vMCP takes its policies, or nil. The vMCP may be nil.
func ConfigMapOf(v *toolhive.VirtualMCPServer) *toolhive.KeyRef {
	if v == nil || v.Standalone {
		return nil
	}
	source := v.Spec.IncomingAuth.AuthzConfig
	if source == nil || source.Type == toolhive.AuthzInline || source.ConfigMap == nil || source.ConfigMap.Name == "" {
		return nil
	}
	return &toolhive.KeyRef{Name: source.ConfigMap.Name, Key: cmp.Or(source.ConfigMap.Key, toolhive.DefaultAuthzKey)}
}

// Of returns the policies of a configuration, or nil if it has none. It uses value
// only if ConfigMapOf names a ConfigMap.
func Of(config *resolve.Config, value ConfigMapValue) *Policies {
	p := read(config, value)
	if p != nil && p.Err() == nil && p.mayNameBackends() && config.Release.Has(release.BackendParents) {
		source := p.Source
		source.backendParents = true
		p.Set = Parse(source)
	}
	return p
}

func read(config *resolve.Config, value ConfigMapValue) *Policies {
	p := &Policies{
		Holder: config.Root, server: config.Root.Name,
		nestedClaims: config.Release.Has(release.NestedClaims), falseHints: falseHintsOf(config.Release),
	}
	v := config.VMCP
	if v == nil {
		shared, ok := config.Objects[0].(*toolhive.MCPAuthzConfig)
		if !ok {
			return nil
		}
		p.readShared(shared)
		return p
	}
	switch auth := &v.Spec.IncomingAuth; {
	case v.Standalone && v.Spec.Config.IncomingAuth.Authz.Type == "cedar":
		own := &v.Spec.Config.IncomingAuth
		at := config.In(toolhive.ConfigPath.Child("incomingAuth").Child("authz"))
		p.Anonymous = own.Type == toolhive.AuthAnonymous
		p.readInline(&own.Authz.InlineAuthz, at, own.Authz.ClaimNames, at)
		return p
	case v.Standalone || !auth.Authorizes():
		return nil
	case auth.AuthzConfig != nil:
		p.readSource(config, auth.AuthzConfig, value)
	case !config.Release.Has(release.AuthzConfigRef):
		return nil
	default:
		p.Holder = toolhive.Ref{Kind: toolhive.KindAuthzConfig, Name: auth.AuthzConfigRef.Name}
		p.readShared(config.AuthzConfig)
	}
	p.Anonymous = v.Spec.IncomingAuth.Type == toolhive.AuthAnonymous
	return p
}

func (p *Policies) readSource(config *resolve.Config, source *toolhive.AuthzSource, value ConfigMapValue) {
	at := config.In(toolhive.IncomingAuthPath.Child("authzConfig"))
	p.ConfigMap = ConfigMapOf(config.VMCP)
	switch {
	case source.Type == toolhive.AuthzInline && source.Inline != nil:
		p.readInline(source.Inline, at.Child("inline"), source.ClaimNames, at)
	case p.ConfigMap != nil:
		p.readConfigMap(value, source.ClaimNames, at)
	default:
		p.Unread = "authzConfig has no policies of the type that it names"
	}
}

func (p *Policies) readInline(inline *toolhive.InlineAuthz, at toolhive.Place, names toolhive.ClaimNames, namesAt toolhive.Place) {
	p.ListAt = at.Child("policies")
	p.EntitiesAt = at.Child("entitiesJson")
	p.GroupTypeAt = namesAt.Child("groupEntityType")
	p.Set = Parse(Source{Texts: inline.Policies, Entities: inline.EntitiesJSON, ClaimNames: names})
}

func (p *Policies) readConfigMap(value ConfigMapValue, names toolhive.ClaimNames, at toolhive.Place) {
	p.Holder = toolhive.Ref{Kind: toolhive.KindConfigMap, Name: p.ConfigMap.Name}
	p.ListAt = at.Child("configMap")
	p.EntitiesAt = p.ListAt
	p.GroupTypeAt = p.ListAt
	if names.GroupEntityType != "" {
		p.GroupTypeAt = at.Child("groupEntityType")
	}
	if value.Err != nil {
		p.Unread = fmt.Sprintf("%s %v", p.Holder, value.Err)
		return
	}
	p.Set = parseFile(value.Text, names)
}

// readShared reads an MCPAuthzConfig, which is nil if it is missing.
func (p *Policies) readShared(shared *toolhive.MCPAuthzConfig) {
	at := toolhive.Place{Object: p.Holder, Path: toolhive.SpecPath.Child("config")}
	p.ListAt = at.Child("policies")
	p.EntitiesAt = at.Child("entities_json")
	p.GroupTypeAt = at.Child("group_entity_type")
	switch {
	case shared == nil:
		p.Unread = p.Holder.String() + " does not exist"
	case shared.Manifest().Malformed != nil:
		p.Unread = p.Holder.String() + " cannot be decoded"
	case shared.Spec.Type != toolhive.CedarV1:
		p.Unread = fmt.Sprintf("%s is of type %s", p.Holder, text.Quote(shared.Spec.Type))
	default:
		options, bad := shared.Spec.Cedar()
		if bad != nil {
			p.ListAt.Path = bad.Path
			p.Set = &Set{Faults: []Fault{{Part: WrongType, Problem: bad.Problem}}}
			return
		}
		p.Set = Parse(sourceOf(options))
	}
}

// Err returns why the policies cannot be evaluated, as a clause, or nil if they can.
func (p *Policies) Err() error {
	switch {
	case p.Set == nil:
		return errors.New(p.Unread)
	case p.OverLimit != "":
		return errors.New("the policies are over vmcp-guard's limit of " + p.OverLimit)
	case len(p.Faults) > 0:
		return errors.New("ToolHive would refuse the policies")
	default:
		return nil
	}
}

// AreReadAlike reports whether two readings of a release make the same of the same policies. Either may be nil.
func AreReadAlike(a, b *Policies) bool {
	if a == nil || b == nil || a.Set == nil || b.Set == nil {
		return (a == nil) == (b == nil)
	}
	return a.backendParents == b.backendParents && a.nestedClaims == b.nestedClaims && a.falseHints == b.falseHints
}

// At returns the field to change for the policy string at a position.
func (p *Policies) At(position int) toolhive.Place {
	if p.ConfigMap != nil {
		return p.ListAt
	}
	return p.ListAt.At(position)
}

// Label names the policy string at a position, for a reader who has the vMCP's manifest open.
func (p *Policies) Label(position int) string {
	label := fmt.Sprintf("policies[%d]", position)
	if p.Holder.Kind != toolhive.KindVMCP {
		label += " of " + p.Holder.String()
	}
	return label
}
