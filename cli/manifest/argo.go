package manifest

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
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
		overlay
		Namespace string   `json:"namespace"`
		Images    []string `json:"images"`
	} `json:"kustomize"`
}

// An argoDeployment is one source, and the namespace for its objects that name none.
type argoDeployment struct {
	argoSource
	namespace string
}

func readArgoSpec(h head) *argoSpec {
	spec := &argoSpec{}
	// A field of the wrong type stays empty, and the others are still read.
	_ = json.Unmarshal(h["spec"], spec)
	if len(spec.Sources) == 0 {
		spec.Sources = []argoSource{spec.Source}
	}
	return spec
}

// cluster names the destination, or is empty for the cluster in which Argo CD runs.
func (s *argoSpec) cluster() string {
	name := s.Destination.Name
	if server, err := url.Parse(s.Destination.Server); err == nil {
		name = cmp.Or(name, server.Hostname())
	}
	if name == "in-cluster" || strings.HasPrefix(name, "kubernetes.default") {
		return ""
	}
	return name
}

func (r *reader) argoDeployers(file *node, h head) []*deployer {
	spec := readArgoSpec(h)
	var deployers []*deployer
	for _, source := range spec.Sources {
		d := &deployer{
			name: h.name(), file: file, cluster: spec.cluster(), spec: string(h["spec"]),
			argo: &argoDeployment{source, spec.Destination.Namespace},
		}
		if r.locate(d, source.Path) && !d.containsItself() {
			deployers = append(deployers, d)
		}
	}
	return deployers
}

// destinationOf returns the unit for what an object installs. That is the object's
// own, unless it is an Application for another cluster.
func (r *reader) destinationOf(u *unit, h head) *unit {
	cluster := readArgoSpec(h).cluster()
	if !h.is(argoGroup, "Application") || cluster == "" {
		return u
	}
	return r.newUnit(u.through(&deployer{name: h.name(), cluster: cluster}))
}

func (r *reader) deployWithArgo(d *deployer, from origin) error {
	from.namespace = d.argo.namespace
	switch {
	case d.target.kustomization != nil:
		top := r.kustomizationFor(d, d.argo.Kustomize.Namespace, argoImages(d.argo.Kustomize.Images))
		// Whether Argo CD restricts a build is set in the cluster, so this takes the lenient choice.
		return r.build(&build{dir: d.target, top: top, unrestricted: true, repository: d.repository.realPath}, from)
	case r.chartOf(d.target) != nil:
		r.readChart(d.target, from)
		return nil
	}
	for _, file := range d.target.below() {
		below, _ := filepath.Rel(d.target.realPath, file.realPath)
		if file.isDir() || !file.holds.has(wanted) || !d.argo.selects(filepath.ToSlash(below)) {
			continue
		}
		if err := r.readFile(file, from.below(below), walked); err != nil {
			return err
		}
	}
	return nil
}

// selects reports whether a source of plain manifests takes a file, by its path below the source's.
func (s *argoSource) selects(file string) bool {
	directory := s.Directory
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
