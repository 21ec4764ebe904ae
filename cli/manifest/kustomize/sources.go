package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// A sourceFinder traces built objects back to the mappings that made them.
type sourceFinder struct {
	top        *Kustomization
	result     *Result
	includedBy map[*tree.Entry][]*tree.Entry
}

func newSourceFinder(top *Kustomization, result *Result) *sourceFinder {
	f := &sourceFinder{top, result, map[*tree.Entry][]*tree.Entry{}}
	for _, k := range result.Kustomizations {
		for _, included := range k.Includes() {
			f.includedBy[included] = append(f.includedBy[included], k.Dir)
		}
	}
	return f
}

// find returns the mapping that a built object comes from, and then those that patch it.
func (f *sourceFinder) find(origin *resource.Origin, kind, name string) []*yamlfile.Mapping {
	if origin != nil && origin.Path != "" {
		file := f.top.Dir.Child(origin.Path)
		if base := baseIn(file, kind, name); base != nil {
			return append([]*yamlfile.Mapping{base}, f.patchesOf(file, kind, base.Name(), name)...)
		}
	}
	return []*yamlfile.Mapping{yamlfile.Somewhere(f.top.Name())}
}

// baseIn returns the mapping of a file that became an object, or nil. The object may have gained a
// prefix and a suffix, so the best is the longest name inside its own, and else the first of its kind.
func baseIn(file *tree.Entry, kind, name string) *yamlfile.Mapping {
	var base *yamlfile.Mapping
	longest := -1
	for _, m := range file.Contents().Mappings {
		if m.Kind() != kind {
			continue
		}
		length := 0
		if written := m.Name(); strings.Contains(name, written) {
			length = len(written)
		}
		if length > longest {
			base = m
			longest = length
		}
	}
	return base
}

// patchesOf returns the patches for an object of a file, by its first or its final name, in the order in which they apply.
func (f *sourceFinder) patchesOf(file *tree.Entry, kind string, names ...string) []*yamlfile.Mapping {
	above := tree.Reachable(file, func(e *tree.Entry) []*tree.Entry { return f.includedBy[e] })
	applies := map[*tree.Entry]bool{}
	for _, k := range f.result.Kustomizations {
		if k.IsComponent() || slices.Contains(above, k.Dir) {
			for _, patch := range k.PatchFiles() {
				applies[patch] = true
			}
		}
	}
	var patches []*yamlfile.Mapping
	for _, patch := range f.result.Files {
		if !applies[patch] {
			continue
		}
		for _, m := range patch.Contents().Mappings {
			if m.Kind() == kind && slices.Contains(names, m.Name()) {
				patches = append(patches, m)
			}
		}
	}
	return patches
}
