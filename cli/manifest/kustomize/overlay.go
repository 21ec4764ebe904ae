package kustomize

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
)

// An Overlay is what both Flux and Argo CD can add to a directory's kustomization.
// The fields with a JSON name are spelt the same in both.
type Overlay struct {
	NamePrefix              string        `json:"namePrefix"`
	NameSuffix              string        `json:"nameSuffix"`
	Patches                 []types.Patch `json:"patches"`
	Components              []string      `json:"components"`
	IgnoreMissingComponents bool          `json:"ignoreMissingComponents"`
	Namespace               string        `json:"-"`
	Images                  []types.Image `json:"-"`
}

// With returns a copy of the kustomization with a deployer's settings on top.
func (k Kustomization) With(o Overlay) *Kustomization {
	k.Namespace = cmp.Or(o.Namespace, k.Namespace)
	k.NamePrefix = cmp.Or(o.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(o.NameSuffix, k.NameSuffix)
	k.Patches = slices.Concat(k.Patches, o.Patches)
	k.Components = slices.Concat(k.Components, without(o.Components, func(path string) bool {
		return o.IgnoreMissingComponents && k.Dir.Child(path).Info == nil
	}))
	k.Images = slices.Clone(k.Images)
	for _, image := range o.Images {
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

// PatchedKinds returns the kinds of the objects that its patches are for.
func (o Overlay) PatchedKinds() []string {
	return (&Kustomization{Kustomization: types.Kustomization{Patches: o.Patches}}).PatchedKinds()
}
