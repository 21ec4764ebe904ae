package deployer

import (
	"encoding/json"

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

// fluxSpec is what shapes the objects of a Flux Kustomization.
type fluxSpec struct {
	kustomize.Overlay
	Path            string        `json:"path"`
	TargetNamespace string        `json:"targetNamespace"`
	Images          []types.Image `json:"images"`
	SourceRef       struct {
		Name string `json:"name"`
	} `json:"sourceRef"`
	KubeConfig struct {
		SecretRef struct {
			Name string `json:"name"`
		} `json:"secretRef"`
	} `json:"kubeConfig"`
	PostBuild struct {
		Substitute     map[string]string `json:"substitute"`
		SubstituteFrom []VariableRef     `json:"substituteFrom"`
	} `json:"postBuild"`
}

func isFlux(o yamlfile.Object) bool { return o.Is(fluxGroup, "Kustomization") }

// HasVariablePath reports whether an object is a Flux Kustomization whose path a parent fills in.
func HasVariablePath(o yamlfile.Object) bool {
	return isFlux(o) && Variables(o.In("spec").Text("path")) != nil
}

func fluxDeployers(file *tree.Entry, o yamlfile.Object) []*Deployer {
	spec := &fluxSpec{}
	// A field of the wrong type stays empty, and the others are still read.
	_ = json.Unmarshal(o.Fields["spec"], spec)
	d := &Deployer{
		Name: o.Name(), Cluster: spec.KubeConfig.SecretRef.Name, Namespace: spec.TargetNamespace,
		Overlay: spec.Overlay, Spec: yamlfile.Canonical(o.Fields["spec"]), flux: spec,
	}
	d.Overlay.Namespace = spec.TargetNamespace
	d.Overlay.Images = spec.Images
	// Many repositories have a root or a "kubernetes" directory, so a path above the file may well be another's.
	if !d.locate(file, spec.Path) || file.IsWithin(d.Target) && spec.SourceRef.Name != fluxOwnSource {
		return nil
	}
	return []*Deployer{d}
}
