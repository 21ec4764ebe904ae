package manifest

import (
	"slices"
	"strings"
	"sync"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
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
	at, _ := o.Sources()[0].Locate(nil)
	for _, d := range l.graph.deployersIn(l.graph.tree.At(file.RealPath), o.Object) {
		switch {
		case d.Target == nil:
			if patchesObjects(d.Overlay.PatchedKinds()) {
				l.account.addTemplate(at)
			}
		case d.Vague != "":
			l.account.addVague([]*deployer.Deployer{d}, at)
		default:
			if err := l.deploy(d, at, from); err != nil {
				return err
			}
		}
	}
	return nil
}

// deploy reads what a deployer would apply. At is where the deployer was written.
func (l *loader) deploy(d *deployer.Deployer, at Position, parent origin) error {
	target := l.graph.node(d.Target)
	isWanted := slices.ContainsFunc(l.graph.directoriesOf(d), func(n *node) bool { return n.holds.has(wanted) })
	from := parent.through(d)
	key := deployment{from.scope, d.Spec, d.Target}
	if !isWanted && !target.isChart() || slices.Contains(parent.targets, d.Target) || l.followed[key] {
		return nil
	}
	l.followed[key] = true
	if len(l.followed) > maxDeployments {
		return yamlfile.Errorf(at, "over the limit of %d Kustomizations and Applications", maxDeployments)
	}
	if target.isChart() {
		l.readChart(target, from)
		return nil
	}
	// What deploys other deployers can change them, and so the objects further down.
	if slices.ContainsFunc(l.graph.directoriesOf(d), func(n *node) bool { return n.bearsOnObjects() || n.holds.has(deploysWanted) }) {
		l.account.addDeployer(d, at)
	}
	if !d.IsFlux() && target.kustomization == nil {
		return l.readPlain(d, from)
	}
	built, err := l.buildFor(d)
	if err == nil {
		from.undefined, err = l.substitute(d, built.Objects, from.entry)
	}
	if err == nil {
		return l.addBuilt(built, from)
	}
	if target.bearsOnObjects() || target.holds.has(deploysWanted) || len(d.Overlay.Components) > 0 {
		l.account.addUnbuilt(d, at, err)
	} else {
		l.account.note("%s was read without %s, which could not be built: %v.", target.Name(), d, err)
	}
	return l.readWithoutDeployer(d, target, from)
}

// optionsFor takes the lenient choice, since whether Argo CD restricts a build is set in the cluster.
func (l *loader) optionsFor(d *deployer.Deployer) kustomize.Options {
	return kustomize.Options{Unrestricted: true, Repository: d.Repository, Filter: l.graph}
}

// skips reports whether a deployer leaves out a file or a kustomization, and marks it if so.
func (l *loader) skips(d *deployer.Deployer, n *node) bool {
	file := n.Entry
	if n.kustomization != nil {
		file = n.kustomization.File
	}
	if !d.Skips(file, l.graph.ignoreRules) {
		return false
	}
	if n.holds.has(wanted) {
		n.leaveOut(d.String() + " skips it")
	}
	return true
}

// buildFor builds the target's own kustomization, or else one that lists its manifests, with the deployer's settings on top.
func (l *loader) buildFor(d *deployer.Deployer) (*kustomize.Result, error) {
	target := l.graph.node(d.Target)
	k := target.kustomization
	if k == nil {
		var resources []*tree.Entry
		for _, n := range target.manifests() {
			if !l.skips(d, n) {
				resources = append(resources, n.Entry)
			}
		}
		k = kustomize.Generate(d.Target, resources)
	}
	k = k.With(d.Overlay)
	l.account.addBuild(k)
	options := l.optionsFor(d)
	if d.IsFlux() {
		options.Ignored = func(e *tree.Entry) bool { return d.Skips(e, l.graph.ignoreRules) }
	}
	return kustomize.Build(k, options)
}

// substitute fills in the variables of the objects that are of use, and returns those that are undefined.
func (l *loader) substitute(d *deployer.Deployer, objects []kustomize.Object, cluster *tree.Entry) (all []string, err error) {
	substitution := sync.OnceValue(func() deployer.Substitution {
		return d.Substitution(func(ref deployer.Ref) []deployer.Values { return l.variables().definitions(ref, cluster) })
	})
	for i, o := range objects {
		is := contentOf(o.Object)
		if !is.has(inherited) || deployer.Variables(string(o.JSON)) == nil {
			continue
		}
		filled, undefined, err := substitution().Apply(o.Object)
		if err != nil {
			return nil, yamlfile.ErrorIn(o.Sources()[0].File.Name, err)
		}
		objects[i].Object = filled
		if !is.has(hasObjects | hasPolicies) {
			continue
		}
		for _, variable := range text.Distinct(undefined) {
			sources := o.Sources()
			written := slices.IndexFunc(sources, func(m *yamlfile.Mapping) bool { return strings.Contains(string(m.JSON), variable) })
			l.account.addUndefined(d, sources[max(written, 0)].Find(variable), variable)
			all = append(all, variable)
		}
	}
	return all, nil
}

// readPlain reads the plain manifests that an Application takes.
func (l *loader) readPlain(d *deployer.Deployer, from origin) error {
	for _, file := range l.graph.node(d.Target).below() {
		if file.IsDir() || !file.holds.has(wanted) || !d.Reaches(file.Entry) || l.skips(d, file) {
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
		case !n.holds.has(wanted) || n.listed || n.leftOut != "":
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
