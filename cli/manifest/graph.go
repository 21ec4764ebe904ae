package manifest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// A graph records what each file holds, and what includes and deploys what.
// That tells the few things that are worth building from the rest.
type graph struct {
	tree    *tree.Tree
	exclude exclusions
	nodes   map[*tree.Entry]*node
	// wantedNames holds, by kind, the names of the other programs' objects that are wanted.
	wantedNames map[string][]string
	ignoreRules deployer.IgnoreRules
}

func newGraph(paths []string, options Options) *graph {
	files := tree.New(options.Dir, options.Changes.edited())
	return &graph{
		tree: files, exclude: exclusions{options.Exclude, paths, options.ExcludeIn, files},
		nodes: map[*tree.Entry]*node{}, wantedNames: map[string][]string{}, ignoreRules: deployer.IgnoreRules{},
	}
}

// node returns the node of an entry. The first call adds all that the entry leads to.
func (g *graph) node(e *tree.Entry) *node {
	n := g.nodes[e]
	if n != nil {
		return n
	}
	n = &node{Entry: e}
	g.nodes[e] = n
	if e.IsDir() {
		g.linkKustomization(n)
	} else {
		g.scan(n)
	}
	return n
}

func (g *graph) linkKustomization(dir *node) {
	k := kustomize.Load(dir.Entry)
	if k == nil {
		return
	}
	dir.kustomization = k
	for _, e := range k.Includes() {
		g.node(e).listed = true
		dir.include(g.node(e))
	}
	for _, e := range k.PatchFiles() {
		g.node(e).listed = true
	}
	dir.mark(kustomizationContent(k))
	if k.Err == nil {
		return
	}
	// One that cannot be read is taken to list the files beside it.
	entries, _ := os.ReadDir(dir.RealPath)
	for _, entry := range entries {
		if tree.IsManifestName(entry.Name()) && !kustomize.IsFile(entry.Name()) {
			dir.include(g.node(dir.Child(entry.Name())))
		}
	}
}

const gitCryptHeader = "\x00GITCRYPT"

// scan finds out what a file holds.
func (g *graph) scan(file *node) {
	text, err := file.Text()
	file.err = err
	switch {
	case errors.Is(err, yamlfile.ErrTooLarge):
		file.mark(when(largeFileWouldDefineObject(file.RealPath), hasObjects))
		return
	case bytes.HasPrefix(text, []byte(gitCryptHeader)):
		file.mark(hasCiphertext)
		return
	}
	// Most files hold nothing of use, so what is parsed here is not kept.
	contents := yamlfile.Parse(file.File(), text)
	file.isTemplate = isTemplateName(file.Path) || isTemplateInYAML(file.Entry, text, len(contents.Faults) == 0)
	if file.isTemplate {
		file.mark(when(wouldMakeObject(text), hasTemplates))
		file.templated = deployer.InTemplate(file.Entry, text)
	}
	for _, fault := range contents.Faults {
		file.mark(when(!file.isTemplate && wouldDefineObject(fault.Text), hasObjects))
		file.templated = append(file.templated, deployer.InTemplate(file.Entry, fault.Text)...)
	}
	for _, m := range contents.Mappings {
		c := contentOf(m.Object)
		file.mark(c)
		g.ignoreRules.Add(m.Object)
		if c.has(inherited &^ hasObjects) {
			g.wantedNames[m.Kind()] = append(g.wantedNames[m.Kind()], m.Name())
		}
		if c.has(hasDeployers) {
			g.linkDeployers(file, m.Object)
		} else if m.Kind() == "ResourceSet" {
			file.templated = append(file.templated, deployer.InTemplate(file.Entry, []byte(yamlfile.Canonical(m.JSON)))...)
		}
	}
}

// linkDeployers ties a file to the directories that one of its objects deploys.
func (g *graph) linkDeployers(file *node, o yamlfile.Object) {
	// A patch can give a set its generators, so it may lead anywhere.
	file.mark(when(deployer.IsApplicationSet(o), deploysWanted))
	for _, d := range g.deployersIn(file.Entry, o) {
		switch {
		case d.Vague != "", d.Target == nil && patchesObjects(d.Overlay.PatchedKinds()):
			file.mark(deploysWanted)
		case d.Target == nil:
			file.mark(when(!contentOf(o).has(hasInstalls|hasTemplates), hasRemotes))
		default:
			file.deployers = append(file.deployers, d)
			for _, dir := range g.directoriesOf(d) {
				file.deploy(dir)
			}
		}
	}
}

// deployersIn returns the deployers of an object, apart from those whose target is excluded.
func (g *graph) deployersIn(file *tree.Entry, o yamlfile.Object) []*deployer.Deployer {
	return slices.DeleteFunc(deployer.In(file, o), func(d *deployer.Deployer) bool {
		return d.Target != nil && g.exclude.matchPath(d.Target.Path, d.Repository.Path)
	})
}

// partsOf returns all that a kustomization includes.
func (g *graph) partsOf(k *kustomize.Kustomization) []*node {
	top := &node{}
	for _, e := range k.Includes() {
		top.includes = append(top.includes, g.node(e))
	}
	return top.below()[1:]
}

// directoriesOf returns the nodes of a deployer's target and components.
func (g *graph) directoriesOf(d *deployer.Deployer) []*node {
	g.expand(g.node(d.Target))
	var dirs []*node
	for _, dir := range d.Directories() {
		dirs = append(dirs, g.node(dir))
	}
	return dirs
}

// expand makes a plain directory include its manifests and its directories, as a deployer does.
func (g *graph) expand(dir *node) {
	if dir.expanded || dir.kustomization != nil || !dir.IsDir() || dir.isChart() {
		return
	}
	dir.expanded = true
	entries, _ := os.ReadDir(dir.RealPath) // A directory that cannot be read deploys nothing.
	for _, entry := range entries {
		name := entry.Name()
		if IsNeverRead(name) || !entry.IsDir() && !tree.IsManifestName(name) || g.exclude.matchPath(filepath.Join(dir.Path, name)) {
			continue
		}
		child := g.node(dir.Child(name))
		dir.include(child)
		g.expand(child)
	}
}

// WantsResource keeps what cannot be read too. That may be anything, so Kustomize is to report it.
func (g *graph) WantsResource(e *tree.Entry) bool {
	n := g.node(e)
	return n.holds.has(wanted) || n.err != nil && !errors.Is(n.err, yamlfile.ErrTooLarge)
}

// WantsPatch allows for a prefix or a suffix that the patched object has gained.
func (g *graph) WantsPatch(patch yamlfile.Object) bool {
	name := patch.Name()
	return contentOf(patch).has(inherited) ||
		slices.ContainsFunc(g.wantedNames[patch.Kind()], func(wanted string) bool { return strings.Contains(name, wanted) })
}

// WantsConfigMap completes kustomize.Filter.
func (g *graph) WantsConfigMap(data map[string]string) bool { return holdsPolicies(data) }
