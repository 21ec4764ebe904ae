package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Document is an object, and where it was written.
type Document struct {
	Object toolhive.Object
	// Standalone is set for a configuration file of the vmcp command, which Object wraps.
	Standalone bool
	// Named is set if the user gave the file's own path.
	Named bool
	// GuessedNamespace is set if neither its file, a deployer nor the user gives it a namespace.
	GuessedNamespace bool
	// Undefined are the variables that its Flux Kustomization does not define.
	Undefined []string
	// Blanks are the placeholders that stand where a string may not. Object lacks those fields.
	Blanks []*toolhive.Path

	// json is the whole object, and blanked is what Object was decoded from.
	json, blanked   []byte
	hasPlaceholders bool
	// sources are the mapping that it comes from, and then those that patch it. There is at least one.
	sources func() []*yamlfile.Mapping
}

func (d *Document) decode() error {
	obj, err := d.decodeAroundPlaceholders()
	if err == nil && obj.GetName() == "" {
		err = errors.New("metadata.name is missing")
	}
	if err != nil {
		return yamlfile.Errorf(d.Locate((*toolhive.Path)(nil).Child("metadata")), "%v", err)
	}
	// In the other kinds a wrong type is a finding. Here it would leave a backend half read.
	if bad := obj.Manifest().Malformed; bad != nil && !obj.Manifest().Kind.ShapesTools() {
		return yamlfile.Errorf(d.Locate(bad.Path), "%s of %s %s", bad.Path, toolhive.RefTo(obj), bad.Problem)
	}
	if server, ok := obj.(*toolhive.VirtualMCPServer); ok {
		server.Standalone = d.Standalone
	}
	obj.Manifest().Unvalidated = true
	d.Object = obj
	return nil
}

// setMetadata adds the labels and annotations that a deployer sets.
func (d *Document) setMetadata(m deployer.Metadata) {
	if len(m.Labels)+len(m.Annotations) == 0 {
		return
	}
	patch, _ := json.Marshal(map[string]deployer.Metadata{"metadata": m}, jsonutil.Lenient, json.Deterministic(true)) // It has only strings.
	if merged, err := jsonpatch.MergePatch(d.json, patch); err == nil {
		d.json = yamlfile.NewObject(merged).JSON
	}
}

// wrap puts a standalone configuration where a VirtualMCPServer has it.
func (d *Document) wrap(name string) {
	file := path.Base(d.Locate(nil).File)
	quoted, _ := jsontext.AppendQuote(nil, cmp.Or(name, strings.TrimSuffix(file, path.Ext(file)))) // It mends bad UTF-8.
	d.Standalone = true
	d.json = fmt.Appendf(nil, `{"apiVersion":"%s/%s","kind":"%s","metadata":{"name":%s},"spec":{"config":%s}}`,
		toolhive.Group, toolhive.Versions[0], toolhive.KindVMCP, quoted, d.json)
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

// JSON returns the whole object, as it would be applied.
func (d *Document) JSON() []byte { return d.json }

// Value returns the JSON of a field, as it would be applied, or nil.
func (d *Document) Value(p *toolhive.Path) jsontext.Value { return yamlfile.ValueAt(d.json, p) }

// Locate returns where a field was written, or else the nearest field above it.
// Of a Kustomize base and its patches, it picks the one that has the final value.
func (d *Document) Locate(p *toolhive.Path) Position {
	sources := d.sources()
	if len(sources) > 1 {
		final := d.Value(p)
		if i := slices.IndexFunc(sources, func(s *yamlfile.Mapping) bool { return yamlfile.Same(yamlfile.ValueAt(s.JSON, p), final) }); i >= 0 {
			sources = sources[i : i+1]
		}
	}
	best, deepest := Position{}, -1
	for _, s := range sources {
		at, depth := s.Locate(d.Field(p))
		if depth > deepest {
			best = at
			deepest = depth
		}
	}
	return best
}
