package manifest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A kustomization is a directory's kustomization.yaml.
type kustomization struct {
	*types.Kustomization
	file *node
	// err is set if Kustomize would refuse it.
	err error
	// patches are the files that it names as patches.
	patches []*node
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// remote matches all that Kustomize would hand to git.
var remote = regexp.MustCompile(`(?is)^(git::|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@.*[:/])`)

// entriesOf returns the entries of a kustomization that may be directories or repositories.
func entriesOf(k *types.Kustomization) []string {
	return slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers, k.Validators)
}

// needs names what a kustomization wants beyond local files, or returns "".
func needs(k *types.Kustomization) string {
	entries := entriesOf(k)
	if i := slices.IndexFunc(entries, remote.MatchString); i >= 0 {
		return "the remote " + text.Quote(entries[i])
	}
	if len(k.HelmCharts) > 0 {
		return "Helm"
	}
	return ""
}

// loadKustomization reads a directory's kustomization, if it has one, and links all that it names.
func (r *reader) loadKustomization(dir *node) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(dir.realPath, name)); err == nil && !info.IsDir() {
			dir.kustomization = r.parseKustomization(r.child(dir, name))
			break
		}
	}
	k := dir.kustomization
	if k == nil {
		return
	}
	for _, entry := range entriesOf(k.Kustomization) {
		if !remote.MatchString(entry) && !isInline(entry) {
			child := r.child(dir, entry)
			child.listed = true
			r.include(dir, child)
		}
	}
	for _, path := range patchPaths(k.Kustomization) {
		patch := r.child(dir, path)
		patch.listed = true
		k.patches = append(k.patches, patch)
	}
	if len(installsOfKustomization(k)) > 0 {
		dir.mark(hasInstalls)
	}
	if len(r.policyGenerators(dir, k.Kustomization)) > 0 {
		dir.mark(hasPolicies)
	}
	if k.err != nil {
		r.includeNeighbours(dir)
	}
}

func (r *reader) parseKustomization(file *node) *kustomization {
	k := &kustomization{Kustomization: &types.Kustomization{}, file: file}
	data, err := r.textOf(file)
	if err == nil {
		err = checkSizes(file, data)
	}
	if err == nil {
		err = k.Unmarshal(data)
	}
	k.err = err
	k.FixKustomization() // It moves deprecated fields to their successors.
	return k
}

// includeNeighbours assumes that a kustomization which cannot be read lists the files beside it.
func (r *reader) includeNeighbours(dir *node) {
	entries, _ := os.ReadDir(dir.realPath)
	for _, entry := range entries {
		if isManifestName(entry.Name()) && !isKustomization(entry.Name()) {
			r.include(dir, r.child(dir, entry.Name()))
		}
	}
}

// isInline tells a manifest that is written in the place of a path.
func isInline(entry string) bool { return containsAny([]byte(entry), "\n", ": ") }

func patchPaths(k *types.Kustomization) []string {
	var paths []string
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Repositories still have it.
		if patch.Path != "" {
			paths = append(paths, patch.Path)
		}
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // As above.
		if !isInline(string(patch)) {
			paths = append(paths, string(patch))
		}
	}
	return paths
}

// inlineTexts returns the YAML that a kustomization holds as strings.
func inlineTexts(k *types.Kustomization) []string {
	texts := entriesOf(k)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // As above.
		texts = append(texts, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // As above.
		texts = append(texts, string(patch))
	}
	return texts
}
