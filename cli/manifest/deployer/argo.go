package deployer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

const (
	argoGroup = "argoproj.io"
	// skipMarker makes Argo CD skip a plain manifest, wherever in the text it stands.
	skipMarker = "+argocd:skip-file-rendering"
)

// argoSpec is what shapes the objects of an Argo CD Application.
type argoSpec struct {
	Source         json.RawMessage   `json:"source"`
	Sources        []json.RawMessage `json:"sources"`
	SourceHydrator struct {
		DrySource json.RawMessage `json:"drySource"`
	} `json:"sourceHydrator"`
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
		Namespace         string            `json:"namespace"`
		Images            []string          `json:"images"`
		CommonLabels      map[string]string `json:"commonLabels"`
		CommonAnnotations map[string]string `json:"commonAnnotations"`
	} `json:"kustomize"`
}

func isArgo(o yamlfile.Object) bool { return o.Is(argoGroup, "Application") }

// sources returns the JSON of each source.
func (s *argoSpec) sources() []json.RawMessage {
	switch {
	case s.SourceHydrator.DrySource != nil:
		return []json.RawMessage{s.SourceHydrator.DrySource}
	case len(s.Sources) > 0:
		return s.Sources
	default:
		return []json.RawMessage{s.Source}
	}
}

// cluster names the destination. It is empty for the cluster in which Argo CD runs, and for one that is not known.
func (s *argoSpec) cluster() string {
	name := s.Destination.Name
	if server, err := url.Parse(s.Destination.Server); err == nil {
		name = cmp.Or(name, server.Hostname())
	}
	if name == "in-cluster" || strings.HasPrefix(name, "kubernetes.default") || tag.MatchString(name) {
		return ""
	}
	return name
}

// ClusterOf names the cluster of an Application, as Deployer.Cluster does. It is empty for any other object.
func ClusterOf(o yamlfile.Object) string {
	if !isArgo(o) {
		return ""
	}
	return decode[argoSpec](o.Fields["spec"]).cluster()
}

// A Chart is a Helm chart in a registry. Its name may be a whole URL.
type Chart struct{ Name, Version string }

// ChartsOf returns the sources of an Application, each read as a chart.
func ChartsOf(o yamlfile.Object) []Chart {
	var charts []Chart
	for _, written := range decode[argoSpec](o.Fields["spec"]).sources() {
		source := decode[argoSource](written)
		charts = append(charts, Chart{cmp.Or(source.Chart, source.RepoURL), source.TargetRevision})
	}
	return charts
}

func argoDeployers(file *tree.Entry, application yamlfile.Object, title string) []*Deployer {
	spec := decode[argoSpec](application.Fields["spec"])
	var deployers []*Deployer
	for _, written := range spec.sources() {
		d := &Deployer{
			Name: application.Name(), Cluster: spec.cluster(), Namespace: spec.Destination.Namespace,
			Spec: yamlfile.Canonical(application.Fields["spec"]), title: title,
		}
		if path := decode[argoSource](written).Path; path != "" {
			d.locate(file, path, false)
		}
		d.setSource(d.withOverrides(written))
		d.Unfollowed = append(d.Unfollowed, argoFields.unfollowed(application.In("spec"))...)
		fields := yamlfile.FieldsOf([]byte(written))
		shaping := d.Namespace + string(fields["kustomize"]) + string(fields["directory"])
		if !isArgo(application) && strings.Contains(shaping, "{{") {
			d.Vague = cmp.Or(d.Vague, "its namespace or its settings have a parameter that is not filled in")
		}
		deployers = append(deployers, d)
	}
	return deployers
}

// withOverrides lays over a source the files by which its directory can change it.
func (d *Deployer) withOverrides(source []byte) []byte {
	if d.Target == nil {
		return source
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + d.Name + ".yaml"} {
		for _, override := range d.Target.Child(name).Contents().Mappings {
			if merged, err := jsonpatch.MergePatch(source, override.JSON); err == nil {
				source = merged
			}
		}
	}
	return source
}

func (d *Deployer) setSource(source []byte) {
	d.argo = decode[argoSource](source)
	settings := d.argo.Kustomize
	d.Overlay = settings.Overlay
	d.Overlay.Namespace = settings.Namespace
	d.Overlay.Images = argoImages(settings.Images)
	d.Metadata = Metadata{Labels: settings.CommonLabels, Annotations: settings.CommonAnnotations}
	d.Unfollowed = argoSourceFields.unfollowed(yamlfile.FieldsOf(source))
}

// Reaches reports whether an Application of plain manifests looks into the directory of a file.
func (d *Deployer) Reaches(file *tree.Entry) bool {
	return file.IsWithin(d.Target) && (d.argo.Directory.Recurse || !strings.Contains(file.From(d.Target), "/"))
}

func (d *Deployer) argoSkips(file *tree.Entry) bool {
	path, directory := file.From(d.Target), d.argo.Directory
	written, _ := file.Text()
	return directory.Exclude != "" && matchesArgoGlob(directory.Exclude, path) ||
		directory.Include != "" && !matchesArgoGlob(directory.Include, path) ||
		bytes.Contains(written, []byte(skipMarker))
}

// In Argo CD's globs a star crosses directories, braces hold alternatives, and brackets hold a class of characters.
var argoGlob = strings.NewReplacer(`\[!`, "[^", `\[`, "[", `\]`, "]", `\*`, ".*", `\?`, ".", `\{`, "(", `\}`, ")", ",", "|")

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
