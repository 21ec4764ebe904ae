package manifest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxDeployments bounds how many Kustomizations and Applications are followed.
const maxDeployments = 20_000

// A deployer is a Flux Kustomization, or one source of an Argo CD Application,
// that points at a directory of this repository. One of flux and argo is set.
type deployer struct {
	name string
	// file is where it was written.
	file *node
	// target is the directory that it deploys, and repository is the root that its path starts from.
	target, repository *node
	// cluster is empty for the cluster in which the deployer itself runs.
	cluster string
	// spec is its JSON, by which two deployers are told apart.
	spec string

	flux *fluxSpec
	argo *argoDeployment
}

func (d *deployer) String() string {
	if d.flux != nil {
		return fmt.Sprintf("the Flux Kustomization %q", d.name)
	}
	return fmt.Sprintf("the Argo CD Application %q", d.name)
}

// deployersIn returns the deployers in one mapping of a file.
func (r *reader) deployersIn(file *node, h head) []*deployer {
	switch {
	case file == nil || file.realPath == "":
		return nil // A stream belongs to no repository.
	case h.is(fluxGroup, "Kustomization"):
		return r.fluxDeployers(file, h)
	case h.is(argoGroup, "Application"):
		return r.argoDeployers(file, h)
	default:
		return nil
	}
}

// linkDeployers ties a file to the directories that its deployers point at.
func (r *reader) linkDeployers(file *node) {
	sources, _ := r.sourcesOf(file) // Whoever reads the file reports a fault in it.
	for _, s := range sources {
		// A parent fills the path in, so it may lead anywhere.
		if s.head.is(fluxGroup, "Kustomization") && Placeholders(headOf(s.head["spec"]).text("path")) != nil {
			file.mark(deploysWanted)
		}
		for _, d := range r.deployersIn(file, s.head) {
			file.deployers = append(file.deployers, d)
			for _, dir := range r.directoriesOf(d) {
				dir.deployedBy = append(dir.deployedBy, file)
				if dir.holds.has(wanted) {
					file.mark(deploysWanted)
				}
			}
		}
	}
}

// directoriesOf returns a deployer's target and the components that it adds.
func (r *reader) directoriesOf(d *deployer) []*node {
	r.expand(d.target)
	dirs := []*node{d.target}
	for _, component := range d.overlay().Components {
		dirs = append(dirs, r.child(d.target, component))
	}
	return dirs
}

func (d *deployer) overlay() *overlay {
	if d.flux != nil {
		return &d.flux.overlay
	}
	return &d.argo.Kustomize.overlay
}

func targetsOf(file *node) []*node {
	targets := make([]*node, len(file.deployers))
	for i, d := range file.deployers {
		targets[i] = d.target
	}
	return targets
}

// locate finds the directory that a deployer's path names, and reports whether this
// repository has it. Paths start from the root of the Git checkout. Outside one, or
// if the path is not there, they start from the nearest directory above the file that has it.
func (r *reader) locate(d *deployer, path string) bool {
	path = filepath.Join(".", filepath.Clean(string(filepath.Separator)+path))
	var bases []string
	for up := ".."; ; up = filepath.Join(up, "..") {
		base := filepath.Join(d.file.realPath, up)
		if _, err := os.Lstat(filepath.Join(base, ".git")); err == nil {
			bases = slices.Insert(bases, 0, up)
			break
		}
		if filepath.Dir(base) == base {
			break
		}
		bases = append(bases, up)
	}
	for _, up := range bases {
		if info, err := os.Stat(filepath.Join(d.file.realPath, up, path)); err != nil || !info.IsDir() {
			continue
		}
		d.repository = r.child(d.file, up)
		d.target = r.child(d.repository, path)
		return isWithin(d.target.realPath, d.repository.realPath) && !r.excludedBelow(d.repository.path, path)
	}
	return false
}

// containsItself reports whether the deployer's file is below its own target. Many
// repositories have a root or a "kubernetes" directory, so that path may well be another's.
func (d *deployer) containsItself() bool { return isWithin(d.file.realPath, d.target.realPath) }

// excludedBelow reports whether --exclude matches a path below top, or a directory on the way to it.
func (r *reader) excludedBelow(top, path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if r.excluded(top, filepath.Join(top, path)) {
			return true
		}
	}
	return false
}

// deploy reads what a deployer would apply. If that cannot be built, it says so,
// and reads the directory without the deployer's patches, components and variables.
func (r *reader) deploy(d *deployer, parent origin) error {
	isWanted := slices.ContainsFunc(r.directoriesOf(d), func(n *node) bool { return n.holds.has(wanted) })
	if !isWanted && r.chartOf(d.target) == nil || slices.Contains(parent.targets, d.target) {
		return nil
	}
	from := parent.through(d)
	identity := strings.Join([]string{from.scope, d.target.realPath, d.spec}, "\x00")
	if r.deployed[identity] {
		return nil
	}
	r.deployed[identity] = true
	if len(r.deployed) > maxDeployments {
		return fileError(d.file.path, fmt.Errorf("over the limit of %d Kustomizations and Applications", maxDeployments))
	}

	unitsBefore := len(r.units)
	var err error
	if d.flux != nil {
		err = r.deployWithFlux(d, from)
	} else {
		err = r.deployWithArgo(d, from)
	}
	// Once a unit has been started, the fault is in an object and not in the build.
	if err == nil || len(r.units) > unitsBefore {
		return err
	}
	r.note("%s was read without %s, which could not be built: %v.", d.target.shown(), d, err)
	from.namespace = d.namespace()
	return r.readWithoutDeployer(d, d.target, from)
}

func (d *deployer) namespace() string {
	if d.flux != nil {
		return d.flux.TargetNamespace
	}
	return d.argo.namespace
}

func (r *reader) readWithoutDeployer(d *deployer, dir *node, from origin) error {
	if dir.kustomization != nil {
		return r.buildOrReadPlain(&build{dir: dir, unrestricted: true, repository: d.repository.realPath}, from)
	}
	for _, path := range manifestsBelow(dir) {
		n := r.child(dir, path)
		var err error
		switch {
		case !n.holds.has(wanted) || n.listed:
		case n.isDir():
			err = r.readWithoutDeployer(d, n, from.below(path))
		default:
			err = r.readFile(n, from.below(path), walked)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// below returns the origin of one part of what a deployer applies.
func (o origin) below(path string) origin {
	o.path = slices.Concat(o.path, segmentsOf(path))
	return o
}

// through returns the origin of what a deployer applies, given the deployer's own.
func (o origin) through(d *deployer) origin {
	next := origin{
		path: slices.Concat(o.path, []string{d.name}), scope: o.scope,
		claims: maps.Clone(o.claims), targets: slices.Concat(o.targets, []*node{d.target}), entry: o.entry,
	}
	if len(o.targets) == 0 {
		// Two directories that each start a deployer of one name are two clusters.
		next.path = slices.Concat(segmentsOf(o.scope), []string{d.name})
		next.claims = map[string]string{"deployer " + d.name: o.scope}
	}
	if d.argo != nil || d.cluster != "" {
		next.claims["cluster"] = d.cluster
	}
	if d.cluster != "" {
		next.path = slices.Concat([]string{d.cluster}, next.path)
		next.scope += "\x00" + d.cluster
	}
	return next
}
