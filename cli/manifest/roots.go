package manifest

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
)

// readRoots reads each thing once, from as high up as it is deployed, since what
// deploys a directory can change its namespace and patch its objects.
func (l *loader) readRoots(roots []root) error {
	for _, start := range roots {
		if parent := l.graph.formerParent(start); parent != nil {
			start.leaveOut(parent.kustomization.Name() + " does not list it")
		}
	}
	for _, start := range roots {
		if err := l.followSelfManaged(start); err != nil {
			return err
		}
	}
	passes := []func(root) bool{
		func(r root) bool { return r.isTop() && r.holds.has(deploysWanted) && !r.isDeployed() },
		func(r root) bool { return r.isTop() && r.holds.has(deploysWanted) },
		root.isTop,
		// Kustomize reports a cycle, although that has no top.
		root.includesItself,
	}
	for _, isDue := range passes {
		for _, start := range roots {
			if start.read || !isDue(start) {
				continue
			}
			if err := l.readRoot(start); err != nil {
				return err
			}
		}
	}
	return nil
}

// isTop reports whether the user named a root, or no kustomization lists it.
// A configuration of the vmcp command is never among a kustomization's resources, so it is read wherever it is.
func (r root) isTop() bool {
	isFound := r.how == walked || r.how == besideKustomization && r.holds == hasStandalone
	return r.how == named || isFound && !r.listed && !r.switchedOff
}

func (r root) includesItself() bool {
	if r.how != walked || r.kustomization == nil || !r.holds.has(hasObjects) {
		return false
	}
	below := r.below()
	return slices.ContainsFunc(r.includedBy, func(parent *node) bool { return slices.Contains(below, parent) })
}

// formerParent returns the deployed kustomization that could list a root and does not, or nil.
// Taking an entry out of that list is how a repository switches an application or a backend off.
func (g *graph) formerParent(start root) *node {
	// No kustomization lists a chart's values, even where they are in use.
	if start.how == named || start.how == passedOver || start.listed || !start.holds.has(wanted&^hasTemplates) || start.isDeployed() {
		return nil
	}
	dir := start.Entry
	if !start.IsDir() {
		dir = dir.Child("..")
	}
	parent := g.nodes[dir.Child("..")]
	if start.how == besideKustomization && start.holds.has(hasObjects) && g.nodes[dir].isDeployed() {
		parent = g.nodes[dir]
	}
	if parent == nil || parent.kustomization == nil || !parent.holds.has(inherited) || !parent.isDeployed() {
		return nil
	}
	// An Argo CD Application beside a kustomization is often applied by hand.
	if slices.ContainsFunc(start.deployers, func(d *deployer.Deployer) bool { return !d.IsFlux() }) {
		return nil
	}
	return parent
}

// followSelfManaged follows a deployer that deploys its own file, as flux bootstrap writes it.
func (l *loader) followSelfManaged(file root) error {
	if file.how == passedOver || file.read || !file.holds.has(deploysWanted) {
		return nil
	}
	for _, d := range file.deployers {
		if !d.IsFlux() || !slices.Contains(file.above(), l.graph.node(d.Target)) {
			continue
		}
		if err := l.deploy(d, Position{File: file.Name()}, originAt(d.Target)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readRoot(start root) error {
	from := originAt(start.Entry)
	switch {
	case start.isChart():
		l.readChart(start.node, from)
	case !start.IsDir() && (start.how == named || start.holds.has(wanted|hasStandalone|hasCiphertext)):
		return l.readFile(start.node, from, start.how)
	case start.kustomization == nil:
	case start.how == named, start.holds.has(wanted) && !start.kustomization.IsComponent():
		return l.readKustomization(start.node, from, kustomize.Options{Unrestricted: l.unrestricted})
	}
	return nil
}
