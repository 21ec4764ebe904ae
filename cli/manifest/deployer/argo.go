package deployer

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

const argoGroup = "argoproj.io"

// argoSpec is what shapes the objects of an Argo CD Application.
type argoSpec struct {
	Source      argoSource   `json:"source"`
	Sources     []argoSource `json:"sources"`
	Destination struct {
		Name      string `json:"name"`
		Server    string `json:"server"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
}

type argoSource struct {
	RepoURL        string `json:"repoURL"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	TargetRevision string `json:"targetRevision"`
	Directory      struct {
		Recurse bool   `json:"recurse"`
		Include string `json:"include"`
		Exclude string `json:"exclude"`
	} `json:"directory"`
	Kustomize struct {
		kustomize.Overlay
		Namespace string   `json:"namespace"`
		Images    []string `json:"images"`
	} `json:"kustomize"`
}

func isArgo(o yamlfile.Object) bool { return o.Is(argoGroup, "Application") }

func readArgoSpec(o yamlfile.Object) *argoSpec {
	spec := &argoSpec{}
	// A field of the wrong type stays empty, and the others are still read.
	_ = json.Unmarshal(o.Fields["spec"], spec)
	if len(spec.Sources) == 0 {
		spec.Sources = []argoSource{spec.Source}
	}
	return spec
}

// ClusterOf names the destination of an Application. It is empty for the cluster in
// which Argo CD runs, and for any other object.
func ClusterOf(o yamlfile.Object) string {
	if !isArgo(o) {
		return ""
	}
	destination := readArgoSpec(o).Destination
	name := destination.Name
	if server, err := url.Parse(destination.Server); err == nil {
		name = cmp.Or(name, server.Hostname())
	}
	if name == "in-cluster" || strings.HasPrefix(name, "kubernetes.default") {
		return ""
	}
	return name
}

// A Chart is a Helm chart in a registry. Its name may be a whole URL.
type Chart struct{ Name, Version string }

// ChartsOf returns the sources of an Application, each read as a chart.
func ChartsOf(o yamlfile.Object) []Chart {
	var charts []Chart
	for _, source := range readArgoSpec(o).Sources {
		charts = append(charts, Chart{cmp.Or(source.Chart, source.RepoURL), source.TargetRevision})
	}
	return charts
}

func argoDeployers(file *tree.Entry, o yamlfile.Object) []*Deployer {
	spec := readArgoSpec(o)
	var deployers []*Deployer
	for _, source := range spec.Sources {
		d := &Deployer{
			Name: o.Name(), Cluster: ClusterOf(o), Namespace: spec.Destination.Namespace,
			Overlay: source.Kustomize.Overlay, Spec: yamlfile.Canonical(o.Fields["spec"]), argo: &source,
		}
		d.Overlay.Namespace = source.Kustomize.Namespace
		d.Overlay.Images = argoImages(source.Kustomize.Images)
		if d.locate(file, source.Path) && !file.IsWithin(d.Target) {
			deployers = append(deployers, d)
		}
	}
	return deployers
}

// Selects reports whether an Application whose target has no kustomization takes a file.
func (d *Deployer) Selects(entry *tree.Entry) bool {
	file := entry.From(d.Target)
	directory := d.argo.Directory
	switch {
	case strings.HasPrefix(file, "../"), strings.Contains(file, "/") && !directory.Recurse:
		return false
	case directory.Exclude != "" && matchesArgoGlob(directory.Exclude, file):
		return false
	default:
		return directory.Include == "" || matchesArgoGlob(directory.Include, file)
	}
}

// In Argo CD's globs a star crosses directories, and braces hold alternatives.
var argoGlob = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\{`, "(", `\}`, ")", ",", "|")

func matchesArgoGlob(glob, file string) bool {
	matched, _ := regexp.MatchString("^(?:"+argoGlob.Replace(regexp.QuoteMeta(glob))+")$", file)
	return matched
}

// argoImages reads overrides of the form [NAME=]IMAGE[:TAG][@DIGEST].
func argoImages(overrides []string) []types.Image {
	images := make([]types.Image, len(overrides))
	for i, override := range overrides {
		name, replacement, renamed := strings.Cut(override, "=")
		if !renamed {
			replacement = override
		}
		image := &images[i]
		image.NewName, image.Digest, _ = strings.Cut(replacement, "@")
		if colon := strings.LastIndex(image.NewName, ":"); colon > strings.LastIndex(image.NewName, "/") {
			image.NewTag = image.NewName[colon+1:]
			image.NewName = image.NewName[:colon]
		}
		image.Name = image.NewName
		if renamed {
			image.Name = name
		}
	}
	return images
}
