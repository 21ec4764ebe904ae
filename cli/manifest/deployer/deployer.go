// Package deployer reads what Flux and Argo CD would apply from a repository.
package deployer

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A Deployer is a Flux Kustomization, or one source of an Argo CD Application.
type Deployer struct {
	Name string
	// Target is the directory that it deploys, and Repository is the root that its path starts from.
	// Both are nil if its source is a chart, or another repository.
	Target, Repository *tree.Entry
	// Vague is a clause that says why it is not known what it deploys. That is then Target, or something below it.
	Vague string
	// Unfollowed are its fields that could change the objects, and that are not applied to them here.
	Unfollowed []string
	// Cluster is empty for the cluster in which the deployer itself runs.
	Cluster string
	// Namespace is for the objects that name none. It may be empty.
	Namespace string
	Overlay   kustomize.Overlay
	Metadata  Metadata
	// Spec tells two deployers apart.
	Spec string

	// title names the object in which it was written.
	title string
	// One of flux and argo is set.
	flux *fluxSpec
	argo *argoSource
}

// Metadata is what a deployer sets on every object.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// OwnerLabels name the deployer itself, so they make no difference between two copies of an object.
	OwnerLabels map[string]string `json:"-"`
}

// IsFlux tells a Flux Kustomization from an Argo CD Application.
func (d *Deployer) IsFlux() bool { return d.flux != nil }

func (d *Deployer) String() string { return d.title }

func titleOf(program string, o yamlfile.Object) string {
	return "the " + program + " " + o.Kind() + " " + text.Quote(o.Name())
}

// Is reports whether an object is of a kind that deploys.
func Is(o yamlfile.Object) bool { return isFlux(o) || isArgo(o) || IsApplicationSet(o) }

// In returns the deployers that an object of a file stands for.
func In(file *tree.Entry, o yamlfile.Object) []*Deployer {
	switch {
	case isFlux(o):
		return []*Deployer{fluxDeployer(file, o)}
	case isArgo(o):
		return argoDeployers(file, o, titleOf("Argo CD", o))
	case IsApplicationSet(o):
		return setDeployers(file, o)
	default:
		return nil
	}
}

// Directories returns the target, and the components that the deployer adds to it.
func (d *Deployer) Directories() []*tree.Entry {
	dirs := []*tree.Entry{d.Target}
	for _, component := range d.Overlay.Components {
		dirs = append(dirs, d.Target.Child(component))
	}
	return dirs
}

// repositoriesOf returns the directories that a path in a file may start from: the root
// of the Git checkout, and then each directory above the file.
func repositoriesOf(file *tree.Entry) []*tree.Entry {
	if checkout := file.Checkout(); checkout != nil {
		return slices.Insert(file.Ancestors(), 0, checkout)
	}
	return file.Ancestors()
}

// unfilledSegments matches a path from the first segment that has a variable or a parameter.
var unfilledSegments = regexp.MustCompile(`[^/]*(\{\{|\$\{|<<).*`)

// locate finds the directory that a deployer's path names, if this repository has it.
// Many repositories have a root or a "kubernetes" directory. So a path above the
// deployer's own file is taken to be another repository's, unless ownSource is set.
func (d *Deployer) locate(file *tree.Entry, written string, ownSource bool) {
	path := unfilledSegments.ReplaceAllString(written, "")
	if path != written {
		d.Vague = "its path " + text.Quote(written) + " is not filled in"
	}
	path = filepath.Join(".", filepath.Clean(string(filepath.Separator)+path))
	for _, base := range repositoriesOf(file) {
		target := base.Child(path)
		if !target.IsDir() {
			continue
		}
		// A guardrail may read its labels, so they are not dropped in silence.
		if !ownSource && file.IsWithin(target) && len(d.Metadata.Labels) > 0 {
			d.Vague = cmp.Or(d.Vague, "its path holds its own file, and may be another repository's")
		}
		if target.IsWithin(base) && (ownSource || d.Vague != "" || !file.IsWithin(target)) {
			d.Repository = base
			d.Target = target
		}
		return
	}
}

// SkipsObject reports whether an annotation tells the deployer not to apply an object.
func (d *Deployer) SkipsObject(o yamlfile.Object) bool {
	annotations := o.In("metadata").In("annotations")
	if d.IsFlux() {
		return strings.EqualFold(annotations.Text(fluxGroup+"/ssa"), "Ignore")
	}
	return annotations.Text("argocd."+argoGroup+"/hook") == "Skip"
}
