package deployer

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

const (
	fluxGroup = "kustomize.toolkit.fluxcd.io"
	// fluxOwnSource is the source that flux bootstrap makes for the repository itself.
	fluxOwnSource = "flux-system"
)

// A Ref names another object of a Flux Kustomization's cluster.
type Ref struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// fluxSpec is what shapes the objects of a Flux Kustomization.
type fluxSpec struct {
	kustomize.Overlay
	Path            string        `json:"path"`
	TargetNamespace string        `json:"targetNamespace"`
	Images          []types.Image `json:"images"`
	CommonMetadata  Metadata      `json:"commonMetadata"`
	SourceRef       Ref           `json:"sourceRef"`
	KubeConfig      struct {
		SecretRef    Ref `json:"secretRef"`
		ConfigMapRef Ref `json:"configMapRef"`
	} `json:"kubeConfig"`
	PostBuild struct {
		Substitute         map[string]string `json:"substitute"`
		SubstituteFrom     []Ref             `json:"substituteFrom"`
		SubstituteStrategy string            `json:"substituteStrategy"`
	} `json:"postBuild"`
}

func isFlux(o yamlfile.Object) bool { return o.Is(fluxGroup, "Kustomization") }

func fluxDeployer(file *tree.Entry, o yamlfile.Object) *Deployer {
	spec := decode[fluxSpec](o.Fields["spec"])
	d := &Deployer{
		Name: o.Name(), Cluster: cmp.Or(spec.KubeConfig.SecretRef.Name, spec.KubeConfig.ConfigMapRef.Name),
		Namespace: spec.TargetNamespace, Overlay: spec.Overlay, Metadata: spec.CommonMetadata,
		Unfollowed: fluxFields.unfollowed(o.In("spec")), Spec: yamlfile.Canonical(o.Fields["spec"]),
		title: titleOf("Flux", o), flux: spec,
	}
	d.Overlay.Namespace = spec.TargetNamespace
	d.Overlay.Images = spec.Images
	d.Metadata.OwnerLabels = map[string]string{
		fluxGroup + "/name":      d.Name,
		fluxGroup + "/namespace": cmp.Or(o.In("metadata").Text("namespace"), fluxOwnSource),
	}
	d.locate(file, spec.Path, spec.SourceRef.Name == fluxOwnSource)
	return d
}

// IgnoreRules holds the spec.ignore of Flux's sources.
type IgnoreRules map[Ref]string

// Add records the rules of an object, if it is a source. One that is defined with different rules gets none.
func (rules IgnoreRules) Add(o yamlfile.Object) {
	if o.Group() != "source.toolkit.fluxcd.io" {
		return
	}
	ref := Ref{o.Kind(), o.Name()}
	own := o.In("spec").Text("ignore")
	if earlier, seen := rules[ref]; seen && earlier != own {
		own = ""
	}
	rules[ref] = own
}

// fluxIgnores reports whether Flux leaves a file out of its source: by default,
// for a .sourceignore in a directory above it, or for the source's own rules.
func (d *Deployer) fluxIgnores(e *tree.Entry, rules IgnoreRules) bool {
	if !e.IsWithin(d.Repository) || e == d.Repository {
		return false
	}
	segments := strings.Split(e.From(d.Repository), "/")
	var patterns []gitignore.Pattern
	dir := d.Repository
	for depth, segment := range segments {
		written, _ := dir.Child(sourceignore.IgnoreFile).Text()
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(written), segments[:depth])...)
		dir = dir.Child(segment)
	}
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(rules[d.flux.SourceRef]), nil)...)
	return sourceignore.NewDefaultMatcher(patterns, nil).Match(segments, false)
}

// Skips reports whether the deployer is told to leave out a file. Argo CD does so only in a directory of plain manifests.
func (d *Deployer) Skips(file *tree.Entry, rules IgnoreRules) bool {
	if d.IsFlux() {
		return d.fluxIgnores(file, rules)
	}
	return d.argoSkips(file)
}
