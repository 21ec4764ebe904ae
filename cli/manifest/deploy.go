package manifest

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// maxDeployments bounds how many Kustomizations and Applications are followed.
const maxDeployments = 20_000

// A deployment is one deployer in one cluster. It is followed once.
type deployment struct {
	scope, spec string
	target      *tree.Entry
}

// follow reads what an object deploys, if anything.
func (l *loader) follow(o kustomize.Object, from origin) error {
	if !deployer.Is(o.Object) {
		return nil
	}
	file := o.Sources()[0].File
	if file.RealPath == "" {
		return nil // A stream belongs to no repository.
	}
	for _, d := range l.graph.deployersIn(l.graph.tree.At(file.RealPath), o.Object) {
		if err := l.deploy(d, from); err != nil {
			return err
		}
	}
	return nil
}

// deploy reads what a deployer would apply.
func (l *loader) deploy(d *deployer.Deployer, parent origin) error {
	target := l.graph.node(d.Target)
	isWanted := slices.ContainsFunc(l.graph.directoriesOf(d), func(n *node) bool { return n.holds.has(wanted) })
	from := parent.through(d)
	key := deployment{from.scope, d.Spec, d.Target}
	if !isWanted && !target.isChart() || slices.Contains(parent.targets, d.Target) || l.followed[key] {
		return nil
	}
	l.followed[key] = true
	switch {
	case len(l.followed) > maxDeployments:
		return yamlfile.ErrorIn(d.Target.Path, fmt.Errorf("over the limit of %d Kustomizations and Applications", maxDeployments))
	case target.isChart():
		l.readChart(target, from)
		return nil
	case !d.IsFlux() && target.kustomization == nil:
		return l.readSelected(d, from)
	}
	built, err := l.buildFor(d, from)
	if err != nil {
		l.account.addUnbuilt(d, err)
		return l.readWithoutDeployer(d, target, from)
	}
	return l.addBuilt(built, from)
}

// optionsFor takes the lenient choice, since whether Argo CD restricts a build is set in the cluster.
func (l *loader) optionsFor(d *deployer.Deployer) kustomize.Options {
	return kustomize.Options{Unrestricted: true, Repository: d.Repository, Filter: l.graph}
}

// buildFor builds the target's own kustomization, or else one that lists its manifests, with the deployer's settings on top.
func (l *loader) buildFor(d *deployer.Deployer, from origin) (*kustomize.Result, error) {
	target := l.graph.node(d.Target)
	k := target.kustomization
	if k == nil {
		var resources []*tree.Entry
		for _, n := range target.manifests() {
			resources = append(resources, n.Entry)
		}
		k = kustomize.Generate(d.Target, resources)
	}
	built, err := kustomize.Build(k.With(d.Overlay), l.optionsFor(d))
	if err != nil {
		return nil, err
	}
	substitution := d.Substitution(func(ref deployer.VariableRef) []deployer.Values {
		if l.variables == nil {
			l.variables = indexVariables(l.graph)
		}
		return l.variables.definitions(ref, from.entry)
	})
	for i, o := range built.Objects {
		if !contentOf(o.Object).has(inherited) {
			continue
		}
		built.Objects[i].Object, err = substitution.Apply(o.Object)
		if err != nil {
			return nil, yamlfile.ErrorIn(o.Sources()[0].File.Name, err)
		}
	}
	return built, nil
}

// readSelected reads the plain manifests that an Application takes.
func (l *loader) readSelected(d *deployer.Deployer, from origin) error {
	for _, file := range l.graph.node(d.Target).below() {
		if file.IsDir() || !file.holds.has(wanted) || !d.Selects(file.Entry) {
			continue
		}
		if err := l.readFile(file, from.below(file.From(d.Target)), walked); err != nil {
			return err
		}
	}
	return nil
}

// readWithoutDeployer reads a directory without the deployer's patches, components and variables.
func (l *loader) readWithoutDeployer(d *deployer.Deployer, dir *node, from origin) error {
	if dir.kustomization != nil {
		return l.readKustomization(dir, from, l.optionsFor(d))
	}
	for _, n := range dir.manifests() {
		var err error
		switch {
		case !n.holds.has(wanted) || n.listed:
		case n.IsDir():
			err = l.readWithoutDeployer(d, n, from.below(n.From(dir.Entry)))
		default:
			err = l.readFile(n, from.below(n.From(dir.Entry)), walked)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
