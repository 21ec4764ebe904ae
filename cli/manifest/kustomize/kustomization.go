// Package kustomize reads kustomizations, and builds them with Kustomize's own library.
// It fetches nothing and runs nothing, and says where each built object was written.
package kustomize

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Kustomization is a directory's kustomization.yaml.
type Kustomization struct {
	types.Kustomization
	// File is nil for one that a deployer generates.
	Dir, File *tree.Entry
	// Err is set if Kustomize would refuse it.
	Err error
}

// IsFile reports whether a path has one of the names that Kustomize looks for.
func IsFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// Load returns the kustomization of a directory, or nil.
func Load(dir *tree.Entry) *Kustomization {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := dir.Child(name)
		if file.Info == nil || file.IsDir() {
			continue
		}
		k := &Kustomization{Dir: dir, File: file}
		k.Err = k.parse()
		k.FixKustomization() // It moves deprecated fields to their successors.
		return k
	}
	return nil
}

func (k *Kustomization) parse() error {
	data, err := k.File.Text()
	if err != nil {
		return err
	}
	if err := yamlfile.CheckSize(k.File.Name(), data); err != nil {
		return err
	}
	return k.Unmarshal(data)
}

// Generate returns the kustomization that lists some entries of a directory which has none.
func Generate(dir *tree.Entry, resources []*tree.Entry) *Kustomization {
	k := &Kustomization{Dir: dir}
	for _, resource := range resources {
		k.Resources = append(k.Resources, resource.From(dir))
	}
	k.FixKustomization()
	return k
}

// Name returns the path of its file, or else of its directory.
func (k *Kustomization) Name() string {
	if k.File == nil {
		return k.Dir.Name()
	}
	return k.File.Name()
}

// IsComponent reports whether it can be built only as a part of another.
func (k *Kustomization) IsComponent() bool { return k.Kind == types.ComponentKind }

// remote matches all that Kustomize would hand to git.
var remote = regexp.MustCompile(`(?is)^(git::|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@.*[:/])`)

// isInline tells a manifest that is written in the place of a path.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.Contains(entry, ": ")
}

// entries returns what it lists: files, directories, repositories and inline manifests.
func (k *Kustomization) entries() []string {
	return slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers, k.Validators)
}

// Includes returns the local files and directories that it lists, apart from patches.
func (k *Kustomization) Includes() []*tree.Entry {
	var included []*tree.Entry
	for _, entry := range k.entries() {
		if !remote.MatchString(entry) && !isInline(entry) {
			included = append(included, k.Dir.Child(entry))
		}
	}
	return included
}

// PatchFiles returns the files that it names as patches.
func (k *Kustomization) PatchFiles() []*tree.Entry {
	var files []*tree.Entry
	for _, patch := range k.allPatches() {
		if patch.Path != "" {
			files = append(files, k.Dir.Child(patch.Path))
		}
	}
	return files
}

// allPatches returns the patches of all three fields that can hold one.
func (k *Kustomization) allPatches() []types.Patch {
	patches := slices.Concat(k.Patches, k.PatchesJson6902) //nolint:staticcheck // Repositories still have it.
	for _, patch := range k.PatchesStrategicMerge {        //nolint:staticcheck // As above.
		patches = append(patches, asPatch(patch))
	}
	return patches
}

func asPatch(pathOrText types.PatchStrategicMerge) types.Patch {
	if isInline(string(pathOrText)) {
		return types.Patch{Patch: string(pathOrText)}
	}
	return types.Patch{Path: string(pathOrText)}
}

// needs names what it wants beyond local files, or returns "".
func (k *Kustomization) needs() string {
	entries := k.entries()
	if i := slices.IndexFunc(entries, remote.MatchString); i >= 0 {
		return "the remote " + text.Quote(credentials.ReplaceAllString(entries[i], "//"))
	}
	if len(k.HelmCharts) > 0 {
		return "Helm"
	}
	return ""
}

// checkInlineSizes holds the YAML in its strings to the limits on a document.
func (k *Kustomization) checkInlineSizes() error {
	texts := k.entries()
	for _, patch := range k.allPatches() {
		texts = append(texts, patch.Patch)
	}
	return yamlfile.CheckSize(k.Dir.Name(), []byte(strings.Join(texts, "\n---\n")))
}

// ConfigMapData returns the data of the ConfigMap that a generator makes, as far as its files can be read.
func (k *Kustomization) ConfigMapData(generator types.ConfigMapArgs) map[string]string {
	data := map[string]string{}
	settings := slices.Clone(generator.LiteralSources)
	for _, path := range generator.EnvSources {
		env, _ := k.Dir.Child(path).Text()
		settings = append(settings, strings.FieldsFunc(string(env), func(c rune) bool { return c == '\n' || c == '\r' })...)
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		data[name] = strings.Trim(value, `"'`)
	}
	for _, source := range generator.FileSources {
		name, path, named := strings.Cut(source, "=")
		if !named {
			name, path = filepath.Base(source), source
		}
		content, _ := k.Dir.Child(path).Text()
		data[name] = string(content)
	}
	return data
}
