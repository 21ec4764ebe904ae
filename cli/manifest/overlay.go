package manifest

import (
	"cmp"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
)

// An overlay is what both Flux and Argo CD can add to a directory's kustomization.
type overlay struct {
	NamePrefix              string        `json:"namePrefix"`
	NameSuffix              string        `json:"nameSuffix"`
	Patches                 []types.Patch `json:"patches"`
	Components              []string      `json:"components"`
	IgnoreMissingComponents bool          `json:"ignoreMissingComponents"`
}

// kustomizationFor returns the kustomization that a deployer builds: the directory's
// own, or else one that lists its manifests, with the deployer's settings on top.
func (r *reader) kustomizationFor(d *deployer, namespace string, images []types.Image) *types.Kustomization {
	var k types.Kustomization
	if own := d.target.kustomization; own != nil {
		k = *own.Kustomization
	} else {
		k.Resources = manifestsBelow(d.target)
		k.FixKustomization()
	}
	o := d.overlay()
	k.Namespace = cmp.Or(namespace, k.Namespace)
	k.NamePrefix = cmp.Or(o.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(o.NameSuffix, k.NameSuffix)
	k.Patches = slices.Concat(k.Patches, o.Patches)
	k.Components = slices.Concat(k.Components, without(o.Components, func(path string) bool {
		return o.IgnoreMissingComponents && r.child(d.target, path).info == nil
	}))
	k.Images = slices.Clone(k.Images)
	for _, image := range images {
		k.Images = withImage(k.Images, image)
	}
	return &k
}

// withImage adds an image, or merges it into the entry of the same name.
func withImage(images []types.Image, image types.Image) []types.Image {
	i := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == image.Name })
	if i < 0 {
		return append(images, image)
	}
	images[i].NewName = cmp.Or(image.NewName, images[i].NewName)
	if image.NewTag != "" || image.Digest != "" {
		images[i].NewTag = image.NewTag
		images[i].Digest = image.Digest
	}
	return images
}

// manifestsBelow returns the YAML files and the kustomizations below a plain directory.
func manifestsBelow(top *node) []string {
	var paths []string
	found := top.reachable(func(n *node) []*node {
		if n.kustomization != nil {
			return nil
		}
		return n.includes
	})
	for _, n := range found {
		if n.kustomization != nil || !n.isDir() && filepath.Ext(n.realPath) != ".json" {
			below, _ := filepath.Rel(top.realPath, n.realPath)
			paths = append(paths, below)
		}
	}
	return paths
}
