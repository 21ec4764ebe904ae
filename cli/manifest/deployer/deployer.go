// Package deployer reads what Flux Kustomizations and Argo CD Applications would apply from a repository.
package deployer

import (
	"fmt"
	"path/filepath"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// A Deployer is a Flux Kustomization, or one source of an Argo CD Application,
// that points at a directory of this repository.
type Deployer struct {
	Name string
	// Target is the directory that it deploys, and Repository is the root that its path starts from.
	Target, Repository *tree.Entry
	// Cluster is empty for the cluster in which the deployer itself runs.
	Cluster string
	// Namespace is for the objects that name none. It may be empty.
	Namespace string
	Overlay   kustomize.Overlay
	// Spec tells two deployers apart.
	Spec string

	// One of flux and argo is set.
	flux *fluxSpec
	argo *argoSource
}

// IsFlux tells a Flux Kustomization from an Argo CD Application.
func (d *Deployer) IsFlux() bool { return d.flux != nil }

func (d *Deployer) String() string {
	if d.IsFlux() {
		return fmt.Sprintf("the Flux Kustomization %q", d.Name)
	}
	return fmt.Sprintf("the Argo CD Application %q", d.Name)
}

// Is reports whether an object is of a kind that deploys.
func Is(o yamlfile.Object) bool { return isFlux(o) || isArgo(o) }

// In returns the deployers that an object of a file stands for.
func In(file *tree.Entry, o yamlfile.Object) []*Deployer {
	switch {
	case isFlux(o):
		return fluxDeployers(file, o)
	case isArgo(o):
		return argoDeployers(file, o)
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

// locate finds the directory that a deployer's path names, and reports whether this
// repository has it. Paths start from the root of the Git checkout. Outside one, or
// if the path is not there, they start from the nearest directory above the file that has it.
func (d *Deployer) locate(file *tree.Entry, path string) bool {
	path = filepath.Join(".", filepath.Clean(string(filepath.Separator)+path))
	bases := file.Ancestors()
	if checkout := file.Checkout(); checkout != nil {
		bases = slices.Insert(bases, 0, checkout)
	}
	for _, base := range bases {
		if target := base.Child(path); target.IsDir() {
			d.Repository = base
			d.Target = target
			return target.IsWithin(base)
		}
	}
	return false
}
