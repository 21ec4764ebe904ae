package manifest

import (
	"encoding/json"

	"sigs.k8s.io/kustomize/api/types"
)

const (
	fluxGroup = "kustomize.toolkit.fluxcd.io"
	// fluxOwnSource is the source that flux bootstrap makes for the repository itself.
	fluxOwnSource = "flux-system"
)

// fluxSpec is what shapes the objects of a Flux Kustomization.
type fluxSpec struct {
	overlay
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
		SubstituteFrom []variableRef     `json:"substituteFrom"`
	} `json:"postBuild"`
}

func (r *reader) fluxDeployers(file *node, h head) []*deployer {
	spec := &fluxSpec{}
	// A field of the wrong type stays empty, and the others are still read.
	_ = json.Unmarshal(h["spec"], spec)
	d := &deployer{name: h.name(), file: file, cluster: spec.KubeConfig.SecretRef.Name, spec: string(h["spec"]), flux: spec}
	if !r.locate(d, spec.Path) || d.containsItself() && spec.SourceRef.Name != fluxOwnSource {
		return nil
	}
	return []*deployer{d}
}

func (r *reader) deployWithFlux(d *deployer, from origin) error {
	return r.build(&build{
		dir: d.target, top: r.kustomizationFor(d, d.flux.TargetNamespace, d.flux.Images),
		unrestricted: true, repository: d.repository.realPath, substitute: r.substituter(d, from),
	}, from)
}
