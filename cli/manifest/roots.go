package manifest

import (
	"errors"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// An arrival is how a file or a directory was come upon.
type arrival int

const (
	// walked is found below a directory that the user named.
	walked arrival = iota
	piped
	named
	// besideKustomization is read only if a kustomization lists it.
	besideKustomization
	// passedOver is hidden, a template, or below a kustomization that the user named.
	passedOver
)

// A root is a file or a directory at which reading may start.
type root struct {
	*node
	how arrival
}

// readRoots reads each thing once, from as high up as it is deployed, since what
// deploys a directory can change its namespace and patch its objects.
func (r *reader) readRoots() error {
	for _, start := range r.roots {
		r.scanNamed(start)
	}
	r.skipSwitchedOff()
	steps := []func(root) error{r.followIfSelfManaged, r.readIfTopDeployer, r.readIfDeployer, r.readIfTop, r.readIfInCycle}
	for _, step := range steps {
		for _, start := range r.roots {
			if err := step(start); err != nil {
				return err
			}
		}
	}
	return nil
}

// scanNamed leaves a named pipe alone, as it can be read only once.
func (r *reader) scanNamed(start root) {
	if start.how == named && start.info.Mode().IsRegular() {
		r.scan(start.node)
	}
}

// skipSwitchedOff leaves out what was taken out of a deployed kustomization's list,
// which is how a repository switches an application or a backend off.
func (r *reader) skipSwitchedOff() {
	for _, start := range r.roots {
		if r.formerParent(start) == nil {
			continue
		}
		for _, n := range start.reachable(func(n *node) []*node { return slices.Concat(n.includes, targetsOf(n)) }) {
			n.switchedOff = true
		}
	}
}

// formerParent returns the deployed kustomization that could list a root and does not, or nil.
func (r *reader) formerParent(start root) *node {
	if start.how == named || start.how == passedOver || start.listed || !start.holds.has(wanted) || start.isDeployed() {
		return nil
	}
	dir := start.realPath
	if !start.isDir() {
		dir = filepath.Dir(dir)
	}
	parent := r.nodes[filepath.Dir(dir)]
	if parent == nil || parent.kustomization == nil || !parent.holds.has(inherited) || !parent.isDeployed() {
		return nil
	}
	// An Argo CD Application beside a kustomization is often applied by hand.
	if slices.ContainsFunc(start.deployers, func(d *deployer) bool { return d.argo != nil }) {
		return nil
	}
	return parent
}

// followIfSelfManaged follows a deployer that deploys its own file, as flux bootstrap writes it.
func (r *reader) followIfSelfManaged(file root) error {
	if file.how == passedOver || file.read || !file.holds.has(deploysWanted) {
		return nil
	}
	for _, d := range file.deployers {
		if d.flux != nil && slices.Contains(file.above(), d.target) {
			if err := r.deploy(d, originAt(d.target)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) readIfTopDeployer(start root) error {
	if !start.holds.has(deploysWanted) || start.isDeployed() {
		return nil
	}
	return r.readIfTop(start)
}

func (r *reader) readIfDeployer(start root) error {
	if !start.holds.has(deploysWanted) {
		return nil
	}
	return r.readIfTop(start)
}

// readIfTop reads what the user named, and what no kustomization lists.
func (r *reader) readIfTop(start root) error {
	if start.read || start.how != named && (start.how != walked || start.listed || start.switchedOff) {
		return nil
	}
	return r.readRoot(start)
}

// readIfInCycle builds a kustomization that includes itself, so that Kustomize reports that.
func (r *reader) readIfInCycle(start root) error {
	if start.read || start.how != walked || start.kustomization == nil || !start.holds.has(hasObjects) {
		return nil
	}
	below := start.below()
	if !slices.ContainsFunc(start.includedBy, func(parent *node) bool { return slices.Contains(below, parent) }) {
		return nil
	}
	return r.readRoot(start)
}

func (r *reader) readRoot(start root) error {
	switch {
	case !start.isDir():
		if start.how == named || start.holds.has(wanted|hasStandalone|hasCiphertext) {
			return r.readFile(start.node, originAt(start.node), start.how)
		}
	case start.kustomization == nil:
		r.readChart(start.node, originAt(start.node))
	case start.how == named, start.holds.has(wanted) && start.kustomization.Kind != types.ComponentKind:
		return r.buildOrReadPlain(&build{dir: start.node, unrestricted: r.Unrestricted}, originAt(start.node))
	}
	return nil
}

// buildOrReadPlain builds a kustomization. One that fails stops the run only if it
// holds a ToolHive object. Otherwise its files are read as they are written.
func (r *reader) buildOrReadPlain(b *build, from origin) error {
	dir := b.dir
	unitsBefore := len(r.units)
	err := r.build(b, from)
	if err == nil || len(r.units) > unitsBefore || !dir.holds.has(wanted) || slices.ContainsFunc(dir.below(), r.declaresObjects) {
		return err
	}
	r.note("%v. It has no ToolHive object, so its files were read as they are written.", err)
	dir.read = true
	for _, file := range dir.below() {
		if file.isDir() || !file.holds.has(wanted) {
			continue
		}
		if err := r.readFile(file, from, walked); err != nil {
			return err
		}
	}
	return nil
}

// declaresObjects reports whether a file has a ToolHive object, or may have.
func (r *reader) declaresObjects(file *node) bool {
	if file.isDir() || !file.holds.has(hasObjects) {
		return false
	}
	sources, err := r.sourcesOf(file)
	return err != nil || slices.ContainsFunc(sources, func(s *source) bool { return s.head.isToolHive() })
}

// noteUnread says what was skipped although it may hold a vMCP.
func (r *reader) noteUnread() {
	var external []string
	for _, start := range r.roots {
		switch {
		case start.read:
		case start.switchedOff:
			if parent := r.formerParent(start); parent != nil {
				r.note("%s is not deployed, as %s does not list it. To check it anyway, name it.", start.shown(), parent.kustomization.file.shown())
			}
		case start.kustomization != nil:
			if start.how == walked && r.noteUnbuilt(start.node) {
				external = append(external, start.shown())
			}
		case start.isDir():
			r.noteChart(start.node)
		default:
			r.noteUnreadFile(start)
		}
	}
	if len(external) > 0 {
		r.note("%s %s not built, for want of Helm or a remote base. Nothing local there is a ToolHive object.",
			text.Join(external), text.Agree(len(external), "was", "were"))
	}
}

// noteUnbuilt tells of a kustomization that lists something unreadable. It reports
// whether the kustomization needs more than local files.
func (r *reader) noteUnbuilt(dir *node) (external bool) {
	if dir.kustomization.err != nil {
		r.note("%s was not built: its kustomization is not valid.", dir.shown())
	}
	for _, entry := range dir.includes {
		if entry.err != nil && !errors.Is(entry.err, errTooLarge) {
			r.note("%s was not built: it lists %v. Its other files have no ToolHive object.", dir.shown(), fileError(entry.path, entry.err))
			break
		}
	}
	return needs(dir.kustomization.Kustomization) != ""
}

func (r *reader) noteUnreadFile(file root) {
	switch {
	case file.how == passedOver && !file.listed:
		if mayHoldServer(file.text) {
			r.note("%s may hold a vMCP, and was not checked. It is hidden, a template, or outside the kustomization that you named.", file.shown())
		}
	case errors.Is(file.err, errTooLarge) && !file.holds.has(hasObjects):
		r.note("%v. It does not mention ToolHive, and was skipped.", fileError(file.path, file.err))
	case file.listed && file.holds.has(hasCiphertext):
		r.note("%s is encrypted, and was not checked.", file.shown())
	case file.listed && len(file.includedBy) > 0 && file.how != passedOver && mayHoldServer(file.text):
		r.note("%s was not checked, as nothing that was built includes it.", file.shown())
	case file.listed:
	case file.err != nil:
		r.note("%v, so it was not checked.", fileError(file.path, file.err))
	case file.how == besideKustomization && r.declaresObjects(file.node):
		r.note("%s was not checked, as the kustomization beside it does not list it.", file.shown())
	}
}
