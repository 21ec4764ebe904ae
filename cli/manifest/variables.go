package manifest

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/kustomize/api/resource"
)

// A variableRef names a ConfigMap or a Secret from which Flux takes variables.
type variableRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// A variableSource is one definition of a ConfigMap or a Secret.
type variableSource struct {
	node *node
	// values has nil for a variable that is secret or encrypted.
	values map[string]*string
}

// variables are what the repository tells of a Flux Kustomization's variables.
type variables struct {
	values map[string]*string
	// complete is set if no other variable exists, so that a default applies.
	complete bool
}

var variableName = regexp.MustCompile(`^\$\{(\w+)`)

// substituter returns a function that does Flux's substitution on an object. Where
// Flux would write a value that is not in the repository, the placeholder stays.
func (r *reader) substituter(d *deployer, from origin) func(*resource.Resource) ([]byte, error) {
	known := sync.OnceValue(func() variables { return r.variablesOf(d.flux, from) })
	return func(object *resource.Resource) ([]byte, error) {
		const optOut = fluxGroup + "/substitute"
		if object.GetLabels()[optOut] == "disabled" || object.GetAnnotations()[optOut] == "disabled" {
			return object.MarshalJSON()
		}
		written, err := object.AsYAML()
		if err != nil {
			return nil, err
		}
		budget := maxDocumentBytes
		filled := variable.ReplaceAllStringFunc(string(written), func(placeholder string) string {
			if budget < 0 {
				return ""
			}
			value := known().fill(placeholder)
			budget -= len(value)
			return value
		})
		if budget < 0 {
			return nil, errors.New("its variables expand past the limit on a document")
		}
		return (&chunk{start: Position{File: d.target.shown(), Line: 1}, text: []byte(filled)}).toJSON()
	}
}

// fill returns the value of one placeholder, or else the placeholder.
func (v variables) fill(placeholder string) string {
	match := variableName.FindStringSubmatch(placeholder)
	if match == nil {
		return placeholder
	}
	value, defined := v.values[match[1]]
	hasDefault := strings.Contains(placeholder, ":=") || strings.Contains(placeholder, ":-")
	// Flux substitutes nothing unless it has at least one variable.
	takesDefault := !defined && hasDefault && v.complete && len(v.values) > 0
	if value == nil && !takesDefault {
		return placeholder
	}
	filled, err := envsubst.Eval(placeholder, func(string) (string, bool) {
		if value == nil {
			return "", true
		}
		return strings.ReplaceAll(*value, "\n", ""), true
	})
	if err != nil {
		return placeholder
	}
	return filled
}

func (r *reader) variablesOf(spec *fluxSpec, from origin) variables {
	v := variables{values: map[string]*string{}, complete: true}
	for _, ref := range spec.PostBuild.SubstituteFrom {
		sources := r.sourcesFor(ref, from)
		v.complete = v.complete && len(sources) == 1
		maps.Copy(v.values, agreedValues(sources))
	}
	for name, value := range spec.PostBuild.Substitute {
		v.values[name] = &value
	}
	return v
}

// agreedValues gives a variable a value only if no definition has another.
func agreedValues(sources []variableSource) map[string]*string {
	values := map[string]*string{}
	for _, source := range sources {
		for name, value := range source.values {
			other, seen := values[name]
			if seen && (other == nil || value == nil || *other != *value) {
				value = nil
			}
			values[name] = value
		}
	}
	return values
}

// sourcesFor returns the definitions that are deployed to the same cluster, or
// failing those, the ones that nothing deploys.
func (r *reader) sourcesFor(ref variableRef, from origin) []variableSource {
	if r.variableSources == nil {
		r.indexVariableSources()
	}
	all := r.variableSources[ref]
	sameCluster := without(all, func(s variableSource) bool {
		leadingHere := s.node.reachable(func(n *node) []*node { return slices.Concat(n.includedBy, n.deployedBy) })
		return !slices.ContainsFunc(leadingHere, func(n *node) bool { return isWithin(n.realPath, from.entry) })
	})
	if len(sameCluster) > 0 {
		return sameCluster
	}
	return without(all, func(s variableSource) bool { return s.node.isDeployed() })
}

func (r *reader) indexVariableSources() {
	r.variableSources = map[variableRef][]variableSource{}
	for _, n := range slices.Collect(maps.Values(r.nodes)) {
		if n.kustomization != nil {
			r.indexGenerators(n)
		}
		if !n.isDir() && n.holds.has(hasVariables) {
			r.indexObjects(n, n)
		}
	}
}

// indexObjects records the ConfigMaps and Secrets of a file, as part of a node.
func (r *reader) indexObjects(file, partOf *node) {
	sources, _ := r.sourcesOf(file) // What does not parse defines no variable.
	for _, s := range sources {
		ref := variableRef{s.head.text("kind"), s.head.name()}
		values := map[string]*string{}
		_ = json.Unmarshal(s.head["data"], &values)
		_ = json.Unmarshal(s.head["stringData"], &values)
		for name, value := range values {
			// A Secret's value must never reach a report.
			if ref.Kind == "Secret" || value != nil && strings.HasPrefix(*value, sopsPrefix) {
				values[name] = nil
			}
		}
		r.variableSources[ref] = append(r.variableSources[ref], variableSource{partOf, values})
	}
}

// indexGenerators records the ConfigMaps that a kustomization generates or patches.
func (r *reader) indexGenerators(dir *node) {
	for _, patch := range dir.kustomization.patches {
		r.indexObjects(patch, dir)
	}
	for _, generator := range dir.kustomization.ConfigMapGenerator {
		settings := slices.Clone(generator.LiteralSources)
		for _, path := range generator.EnvSources {
			env, _ := r.textOf(r.child(dir, path))
			settings = append(settings, strings.FieldsFunc(string(env), func(c rune) bool { return c == '\n' || c == '\r' })...)
		}
		values := map[string]*string{}
		for _, setting := range settings {
			name, value, _ := strings.Cut(setting, "=")
			values[name] = new(strings.Trim(value, `"'`))
		}
		ref := variableRef{"ConfigMap", generator.Name}
		r.variableSources[ref] = append(r.variableSources[ref], variableSource{dir, values})
	}
}
