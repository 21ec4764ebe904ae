package tooldiff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// Configuration is the type of a change to a field or an object that no other change tells of.
const Configuration ChangeType = "configuration"

// A part is an object that a vMCP rests on. Its Object is nil if that is missing.
type part struct {
	toolhive.Object
	// key is the one that is used, of a ConfigMap.
	key string
}

// partsOf returns the vMCP, its group's members, and all that those refer to.
func partsOf(config *resolve.Config) map[toolhive.Ref]part {
	parts := map[toolhive.Ref]part{}
	add := func(kind toolhive.Kind, name, key string) {
		if ref := (toolhive.Ref{Kind: kind, Name: name}); name != "" {
			parts[ref] = part{config.Namespace.Get(ref), key}
		}
	}
	add(toolhive.KindGroup, config.VMCP.Group(), "")
	for _, missing := range config.Missing {
		parts[missing.Ref] = part{}
	}
	for _, reference := range config.VMCP.SettingReferences() {
		add(reference.Ref.Kind, reference.Ref.Name, "")
	}
	for _, w := range config.Namespace.Members(config.VMCP.Group()) {
		parts[toolhive.RefTo(w)] = part{Object: w}
		for ref, key := range toolhive.ReferencesOfWorkload(w) {
			add(ref.Kind, ref.Name, key)
		}
	}
	if policies := authz.ConfigMapOf(config.VMCP); policies != nil {
		add(toolhive.KindConfigMap, policies.Name, policies.Key)
	}
	for _, obj := range config.Objects {
		parts[toolhive.RefTo(obj)] = part{Object: obj}
	}
	return parts
}

// content returns an object's spec, or the document in a ConfigMap.
func (p part) content() jsontext.Value {
	configMap, isConfigMap := p.Object.(*toolhive.ConfigMap)
	if !isConfigMap {
		return p.Manifest().Spec()
	}
	document, err := yaml.YAMLToJSON([]byte(configMap.Data[p.key]))
	if err != nil {
		return encode(configMap.Data[p.key])
	}
	return document
}

// rootOf returns the place of the content of a kind's objects.
func (c *serverComparison) rootOf(kind toolhive.Kind) field {
	root := field{path: "spec", listed: crd.ModelledFields(kind), defaults: crd.Defaults(kind)}
	if kind == toolhive.KindConfigMap {
		root.path = ""
	}
	for _, side := range []Server{c.before, c.after} {
		if side.Config.Namespace.HasCRD(kind) {
			root.defaults = side.Config.Namespace.Fields(kind)
		}
	}
	return root
}

// compareObjects reports each difference in the objects that the vMCP rests on, unless a change so far explains it.
func (c *serverComparison) compareObjects() {
	before, after := partsOf(c.before.Config), partsOf(c.after.Config)
	either := maps.Clone(before)
	maps.Copy(either, after)
	byName := func(a, b toolhive.Ref) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) }
	for _, ref := range slices.SortedFunc(maps.Keys(either), byName) {
		was, wasUsed := before[ref]
		now, isUsed := after[ref]
		switch {
		case was.Object != nil && now.Object != nil:
			c.compareObject(ref, was, now)
		case ref.Kind.IsWorkload() && isUsed:
			c.addToObject(ref, "", Unknown, "joins the group")
		case ref.Kind.IsWorkload():
			c.addToObject(ref, "", Unknown, "leaves the group")
		case !wasUsed || !isUsed || ref.Kind == toolhive.KindConfigMap:
			// The reference has changed, or the ConfigMap is the cluster's.
		case now.Object != nil:
			c.addToObject(ref, "", Unknown, "now exists")
		case was.Object != nil:
			c.addToObject(ref, "", Unknown, "no longer exists, and is still referred to")
		}
	}
}

func (c *serverComparison) addToObject(ref toolhive.Ref, path string, grade Grade, detail string) {
	c.Changes = append(c.Changes, Change{Type: Configuration, Grade: grade, Object: ref, Field: path, Detail: detail})
}

func (c *serverComparison) compareObject(ref toolhive.Ref, before, after part) {
	for _, name := range []string{toolhive.WaiveAnnotation, toolhive.PinsAnnotation} {
		at := field{path: toolhive.AnnotationsPath.Child(name).String()}
		for _, change := range compareFields(at, annotationOf(before, name), annotationOf(after, name)) {
			c.addToObject(ref, change.path, Unknown, change.String())
		}
	}
	if (isOversize(before) || isOversize(after)) && before.Manifest().SpecSum != after.Manifest().SpecSum {
		c.addToObject(ref, "spec", Unknown, "changes its spec, which is too large to compare")
		return
	}
	isTyped := before.Manifest().Malformed == nil && after.Manifest().Malformed == nil
	if isTyped && ref.Kind == toolhive.KindDefinition {
		return // compareComposites has done it.
	}
	for _, change := range compareFields(c.rootOf(ref.Kind), before.content(), after.content()) {
		if isTyped && c.explains(ref, change) {
			continue
		}
		if v, isVMCP := after.Object.(*toolhive.VirtualMCPServer); isVMCP && v.Standalone {
			change.path = strings.TrimPrefix(change.path, "spec.config.")
		}
		grade, consequence := c.weigh(change, before.Object, after.Object)
		c.addToObject(ref, change.path, grade, change.String()+consequence)
	}
}

func isOversize(obj toolhive.Object) bool {
	return obj.Manifest().Malformed != nil && obj.Manifest().Spec() == nil
}

func annotationOf(obj toolhive.Object, name string) jsontext.Value {
	if value, isSet := obj.GetAnnotations()[name]; isSet {
		return encode(oneLine(value))
	}
	return nil
}

// weigh grades the few fields whose effect is known. The consequence follows the clause that names the field.
func (c *serverComparison) weigh(change fieldChange, before, after toolhive.Object) (grade Grade, consequence string) {
	key := strings.ToLower(change.key())
	switch {
	case c.after.Config.OIDCConfig != nil && after == toolhive.Object(c.after.Config.OIDCConfig) && key == "issuer":
		return Breaking, ", so callers need another token"
	case (strings.HasPrefix(key, "insecure") || strings.Contains(key, "allowprivate")) && isTrue(change.after):
		return LessSafe, ""
	case removesOwnCheck(change, before, after):
		return LessSafe, ", so the backend no longer checks its own callers that way"
	case movesAddress(change, before, after):
		return Breaking, ". The operator sets status.url only once, so the vMCP keeps the old address until the backend is deleted and created again"
	default:
		return Unknown, ""
	}
}

// removesOwnCheck reports whether a change takes away a backend's own login, or all of its own policies.
func removesOwnCheck(change fieldChange, before, after toolhive.Object) bool {
	if !before.Manifest().Kind.IsWorkload() || change.after != nil || change.key() != "name" && change.key() != "policies" {
		return false
	}
	spec, _ := objectOf(after.Manifest().Spec())
	losesLogin := change.isWithin("oidcConfigRef") && spec["oidcConfigRef"] == nil
	return losesLogin || strings.HasPrefix(change.keys[0], "authzConfig") && spec["authzConfig"] == nil && spec["authzConfigRef"] == nil
}

// movesAddress reports whether a change is to the port or the path at which a backend's proxy listens.
func movesAddress(change fieldChange, before, after toolhive.Object) bool {
	was, isWorkload := before.(toolhive.Workload)
	now, _ := after.(toolhive.Workload)
	if !isWorkload {
		return false
	}
	changesPath := before.Manifest().Kind == toolhive.KindMCPServer && resolve.TransportOf(was) != resolve.TransportOf(now)
	return change.isWithin("proxyPort") || changesPath && (change.isWithin("transport") || change.isWithin("proxyMode"))
}
