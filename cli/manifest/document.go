package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Document is an object, and where it was written.
type Document struct {
	Object toolhive.Object
	// Standalone is set for a configuration file of the vmcp command, which Object wraps.
	Standalone bool
	// Named is set if the user gave the file's own path.
	Named bool
	// Blanks are the placeholders that stand where a string may not. Object lacks those fields.
	Blanks []*toolhive.Path

	json             []byte
	assumedNamespace bool
	hasPlaceholders  bool
	// sources are the texts that it may have come from, the likeliest first. There is at least one.
	sources func() []*source
}

// mayBeOfUse reports whether add could take an object of some kind.
func mayBeOfUse(group, kind string) bool {
	_, known := toolhive.ResourceOf(toolhive.Group, toolhive.Kind(kind))
	others := []string{"CustomResourceDefinition", "Kustomization", "Application", "OCIRepository", "HelmRelease", "Deployment", "ResourceSet"}
	return known || group == toolhive.Group || slices.Contains(others, kind) || strings.HasPrefix(kind, sopsPrefix)
}

// add takes one mapping into a unit, if it is something that we read.
func (r *reader) add(u *unit, d *Document, h head, how arrival) error {
	apiVersion, kind := h.text("apiVersion"), toolhive.Kind(h.text("kind"))
	group, version, _ := strings.Cut(apiVersion, "/")
	_, known := toolhive.ResourceOf(toolhive.Group, kind)
	d.Object = policyConfigMap(d, h)
	switch {
	case d.Object != nil:
		r.place(u, d)
		return nil
	case kind == "CustomResourceDefinition":
		if headOf(h["spec"]).text("group") == toolhive.Group {
			r.CRDs = append(r.CRDs, d.json)
		}
		return nil
	case strings.HasPrefix(string(kind), sopsPrefix):
		r.note("%s is encrypted, and was not checked.", d.Locate(nil).File)
		return nil
	case isStandalone(h, how):
		d.wrap(h)
	case !known && group == toolhive.Group:
		return d.checkKind(string(kind))
	case !known:
		r.addOther(u, d, h)
		return nil
	case apiVersion == "" && h["metadata"] != nil, text.Near(group, toolhive.Group, 2) && group != toolhive.Group:
		return &Error{d.Locate(nil), fmt.Sprintf("the apiVersion of this %s must be %s/%s, not %s", kind, toolhive.Group, toolhive.Versions[0], text.Quote(apiVersion))}
	case group != toolhive.Group:
		r.note("%s: this %s was skipped, as its apiVersion is not in %s.", d.Locate(nil), kind, toolhive.Group)
		return nil
	case !slices.Contains(toolhive.Versions, version):
		r.note("%s: version %s is new to vmcp-guard, and was read as %s.", d.Locate(nil), text.Quote(version), toolhive.Versions[0])
	}
	if err := d.decode(); err != nil {
		return err
	}
	r.place(u, d)
	return nil
}

// place gives a decoded document its namespace, and keeps it.
func (r *reader) place(u *unit, d *Document) {
	if d.Object.GetNamespace() == "" {
		d.Object.SetNamespace(cmp.Or(u.namespace, r.Namespace))
		d.assumedNamespace = u.namespace == ""
	}
	if d.Standalone {
		r.Standalone = append(r.Standalone, d)
	} else {
		u.documents = append(u.documents, d)
	}
}

// addOther takes what another program's object installs or deploys.
func (r *reader) addOther(u *unit, d *Document, h head) {
	if installs := installsIn(d, h); len(installs) > 0 {
		r.addInstalls(r.destinationOf(u, h), installs)
	}
	switch {
	case h.is(fluxGroup, "Kustomization"), h.is(argoGroup, "Application"):
		u.deployers = append(u.deployers, r.deployersIn(d.sources()[0].file, h)...)
	case h.text("kind") != "Component" && h.text("kind") != "Kustomization" && mayHoldServer(d.json):
		r.note("%s may hold a vMCP as a template or a value, which was not checked. Render it, and pipe it into vmcp-guard check -", d.Locate(nil))
	}
}

// checkKind refuses a kind of ToolHive's group that is a slip. There are others that we just do not read.
func (d *Document) checkKind(kind string) error {
	at := d.Locate((*toolhive.Path)(nil).Child("kind"))
	for _, resource := range toolhive.Resources {
		if resource.Group == toolhive.Group && text.Near(kind, string(resource.Kind), 1) {
			return &Error{at, fmt.Sprintf("ToolHive has no kind %s; did you mean %s?", text.Quote(kind), resource.Kind)}
		}
	}
	if kind == "" || !text.IsWord(kind) {
		return &Error{at, fmt.Sprintf("kind must be a word in ASCII letters, not %+q", text.Cut(kind, 100))}
	}
	return nil
}

func (d *Document) decode() error {
	obj, err := d.decodeAroundPlaceholders()
	if err == nil && obj.GetName() == "" {
		err = errors.New("metadata.name is missing")
	}
	if err != nil {
		return &Error{d.Locate((*toolhive.Path)(nil).Child("metadata")), err.Error()}
	}
	// In the other kinds a wrong type is a finding. Here it would leave a backend half read.
	if bad := obj.Manifest().Malformed; bad != nil && !obj.Manifest().Kind.ShapesTools() {
		return &Error{d.Locate(bad.Path), fmt.Sprintf("%s of %s %s", bad.Path, toolhive.RefTo(obj), bad.Problem)}
	}
	if server, ok := obj.(*toolhive.VirtualMCPServer); ok {
		server.Standalone = d.Standalone
	}
	obj.Manifest().Unvalidated = true
	d.Object = obj
	d.hasPlaceholders = Placeholders(string(d.json)) != nil
	return nil
}

// standaloneSettings are keys that a configuration of the vmcp command has at its top.
var standaloneSettings = []string{"aggregation", "compositeTools", "groupRef", "incomingAuth", "outgoingAuth"}

// isStandalone reports whether a mapping is a configuration of the vmcp command.
// One that is merely found in a directory needs more signs, since a chart's values can look alike.
func isStandalone(h head, how arrival) bool {
	if h["apiVersion"] != nil || h["kind"] != nil {
		return false
	}
	var backends []head
	_ = json.Unmarshal(h["backends"], &backends, jsonutil.Lenient)
	static := len(backends) > 0 && backends[0]["url"] != nil
	settings := slices.ContainsFunc(standaloneSettings, func(key string) bool { return h[key] != nil })
	return static && settings || how != walked && (static || settings)
}

// wrap puts a standalone configuration where a VirtualMCPServer has it.
func (d *Document) wrap(h head) {
	file := path.Base(d.Locate(nil).File)
	name, _ := jsontext.AppendQuote(nil, cmp.Or(h.text("name"), strings.TrimSuffix(file, path.Ext(file)))) // It mends bad UTF-8.
	d.Standalone = true
	d.json = fmt.Appendf(nil, `{"apiVersion":"%s/%s","kind":"%s","metadata":{"name":%s},"spec":{"config":%s}}`,
		toolhive.Group, toolhive.Versions[0], toolhive.KindVMCP, name, d.json)
}

// Field returns a path as the document's author sees it. A standalone file starts at spec.config.
func (d *Document) Field(p *toolhive.Path) *toolhive.Path {
	if !d.Standalone {
		return p
	}
	segments := p.Segments()
	if len(segments) < 2 || segments[1].Key != "config" {
		return nil
	}
	var field *toolhive.Path
	for _, s := range segments[2:] {
		if s.Index >= 0 {
			field = field.At(s.Index)
		} else {
			field = field.Child(s.Key)
		}
	}
	return field
}

// valueAt returns the JSON at a path, or nil.
func valueAt(data jsontext.Value, p *toolhive.Path) jsontext.Value {
	for _, s := range p.Segments() {
		var items []jsontext.Value
		switch {
		case s.Index < 0:
			data = headOf(data)[s.Key]
		case json.Unmarshal(data, &items, jsonutil.Lenient) == nil && s.Index < len(items):
			data = items[s.Index]
		default:
			return nil
		}
	}
	return data
}

// JSON returns the whole object, as it would be applied.
func (d *Document) JSON() []byte { return d.json }

// canonical returns the one spelling of some JSON, or "" if it is none.
func canonical(data jsontext.Value) string {
	data = data.Clone()
	if data.Canonicalize(jsonutil.Lenient) != nil {
		return ""
	}
	return string(data)
}

func sameJSON(a, b jsontext.Value) bool { return len(a) > 0 && canonical(a) == canonical(b) }
