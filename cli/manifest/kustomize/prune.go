package kustomize

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// A Filter says which parts of a kustomization are wanted. A build leaves out the
// others, so that no fault in another program's files can stop it.
type Filter interface {
	WantsResource(*tree.Entry) bool
	// WantsPatch is asked about a patch that names its object by its own kind and name.
	WantsPatch(yamlfile.Object) bool
	WantsConfigMap(data map[string]string) bool
}

// An External is a part of a kustomization that would have to be fetched or run.
type External struct {
	In   *Kustomization
	Kind ExternalKind
	// Name is the URL, the name of the chart, or the path of the plugin's configuration.
	Name string
}

// An ExternalKind is the noun for an External.
type ExternalKind string

// The kinds of External.
const (
	Remote ExternalKind = "remote"
	Chart  ExternalKind = "Helm chart"
	Plugin ExternalKind = "plugin"
)

// Key identifies it.
func (e External) Key() string { return e.In.Name() + " " + e.Name }

// Position returns where its name is written.
func (e External) Position() yamlfile.Position {
	if e.In.File == nil || len(e.In.File.Contents().Mappings) == 0 {
		return yamlfile.Position{File: e.In.Name()}
	}
	return e.In.File.Contents().Mappings[0].Find(e.Name)
}

// credentials matches the user and password of a URL, which no report may show.
var credentials = regexp.MustCompile(`//[^/]*@`)

// Externals returns the parts that a build with a Filter leaves out.
func (k *Kustomization) Externals() []External {
	var externals []External
	entries := slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers)
	for _, patch := range k.Patches {
		entries = append(entries, patch.Path)
	}
	for _, entry := range entries {
		if remote.MatchString(entry) {
			externals = append(externals, External{k, Remote, credentials.ReplaceAllString(entry, "//")})
		}
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers) {
		if k.isPlugin(entry) {
			externals = append(externals, External{k, Plugin, entry})
		}
	}
	for _, chart := range k.HelmCharts {
		externals = append(externals, External{k, Chart, chart.Name})
	}
	return externals
}

func (k Kustomization) withoutExternals() *Kustomization {
	k.Resources = without(k.Resources, remote.MatchString)
	k.Components = without(k.Components, remote.MatchString)
	isExternal := func(entry string) bool { return remote.MatchString(entry) || k.isPlugin(entry) }
	k.Generators = without(k.Generators, isExternal)
	k.Transformers = without(k.Transformers, isExternal)
	k.Validators = nil // They change no object.
	k.Patches = without(k.Patches, func(p types.Patch) bool { return remote.MatchString(p.Path) })
	k.HelmCharts = nil
	return &k
}

// isPlugin reports whether an entry is a file that configures no generator or transformer of Kustomize's own.
func (k *Kustomization) isPlugin(entry string) bool {
	if isInline(entry) || remote.MatchString(entry) || k.Dir.Child(entry).IsDir() {
		return false
	}
	return !slices.ContainsFunc(k.Dir.Child(entry).Contents().Mappings, func(m *yamlfile.Mapping) bool { return m.Group() == "builtin" })
}

// filtered returns a copy of the kustomization with only what a filter wants.
func (k Kustomization) filtered(f Filter) *Kustomization {
	k.Resources = without(k.Resources, func(entry string) bool { return !f.WantsResource(k.Dir.Child(entry)) })
	k.SecretGenerator = nil
	k.ConfigMapGenerator = without(k.ConfigMapGenerator, func(g types.ConfigMapArgs) bool { return !f.WantsConfigMap(k.ConfigMapData(g)) })
	// A patch with a target may match nothing. One without fails if its object was left out.
	k.Patches = without(k.Patches, func(p types.Patch) bool { return p.Target == nil && !k.wantsPatch(f, p) })
	k.PatchesStrategicMerge = without(k.PatchesStrategicMerge, func(p types.PatchStrategicMerge) bool { //nolint:staticcheck // Repositories still have it.
		return !k.wantsPatch(f, asPatch(p))
	})
	return &k
}

// wantsPatch keeps a patch that cannot be read, for Kustomize to report.
func (k *Kustomization) wantsPatch(f Filter, patch types.Patch) bool {
	contents := k.parsePatch(patch)
	return len(contents.Faults) > 0 || len(contents.Mappings) == 0 ||
		slices.ContainsFunc(contents.Mappings, func(m *yamlfile.Mapping) bool { return f.WantsPatch(m.Object) })
}

func (k *Kustomization) parsePatch(patch types.Patch) yamlfile.Contents {
	if patch.Path != "" && k.Dir != nil {
		return k.Dir.Child(patch.Path).Contents()
	}
	return yamlfile.Parse(yamlfile.File{}, []byte(patch.Patch))
}

// PatchedKinds returns the kinds of the objects that its patches are for.
func (k *Kustomization) PatchedKinds() []string {
	var kinds []string
	for _, patch := range k.allPatches() {
		if patch.Target != nil {
			kinds = append(kinds, patch.Target.Kind)
			continue
		}
		for _, m := range k.parsePatch(patch).Mappings {
			kinds = append(kinds, m.Kind())
		}
	}
	return kinds
}

func without[T any](items []T, leaveOut func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), leaveOut)
}
