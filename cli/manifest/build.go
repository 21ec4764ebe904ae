package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxInclusions bounds how often one build may read one file. Kustomizations that
// each include the next one twice would otherwise double its work at every level.
const maxInclusions = 500

// A build is one run of Kustomize, and the disk and the network as that sees them.
type build struct {
	dir *node
	// top stands in for the directory's own kustomization, if it is set.
	top          *types.Kustomization
	unrestricted bool
	// repository is the directory that the build may not leave, if it is set.
	repository string
	// substitute fills in an object's variables. It may be nil.
	substitute func(*resource.Resource) ([]byte, error)

	*reader
	filesys.FileSystem
	pruning pruning
	// files are those that it read, in order: a base comes before its patches.
	files []*node
	reads map[*node]int
	// kustomized are the directories whose kustomizations it read.
	kustomized []*node
	// skipped are clauses about what was left out although it may hold a vMCP.
	skipped []string
	// refusal says why Kustomize did not get something that it asked for.
	refusal error
}

// building guards Kustomize's own globals, and the HTTP transport.
var building sync.Mutex

// build reads what Kustomize makes of a directory.
func (r *reader) build(b *build, from origin) error {
	b.reader = r
	b.FileSystem = filesys.MakeFsOnDisk()
	attempts := []pruning{keepWanted, keepLocal}
	if b.top == nil && !b.dir.holds.has(wanted) {
		attempts = []pruning{keepAll}
	}
	var resources resmap.ResMap
	var err error
	for _, attempt := range attempts {
		resources, err = b.run(attempt)
		if err == nil || b.refusal != nil {
			break
		}
	}
	if err != nil {
		return b.explain(err)
	}

	u := r.newUnit(from)
	for _, built := range resources.Resources() {
		if err := b.addResource(u, built); err != nil {
			return err
		}
	}
	for _, dir := range b.kustomized {
		r.addInstalls(u, installsOfKustomization(dir.kustomization))
	}
	for _, n := range slices.Concat(b.files, b.kustomized) {
		n.read = true
	}
	for _, clause := range b.skipped {
		r.note("%s, so any vMCP or backend in that is not checked.", clause)
	}
	return r.finish(u)
}

func (b *build) addResource(u *unit, built *resource.Resource) error {
	gvk := built.GetGvk()
	if !mayBeOfUse(gvk.Group, gvk.Kind) && (gvk.Kind != "ConfigMap" || !holdsPolicies(built.GetDataMap())) {
		return nil
	}
	// Without an origin, the object's findings are placed in the kustomization.
	written, _ := built.GetOrigin()
	if err := built.SetOrigin(nil); err != nil {
		return b.explain(err)
	}
	data, err := built.MarshalJSON()
	if err == nil && b.substitute != nil && containsAny(data, "${") {
		data, err = b.substitute(built)
	}
	if err != nil {
		return b.explain(err)
	}
	name := built.GetName()
	d := &Document{json: data, sources: sync.OnceValue(func() []*source { return b.origins(written, gvk.Kind, name) })}
	return b.add(u, d, headOf(data), walked)
}

func (b *build) run(how pruning) (resources resmap.ResMap, err error) {
	b.pruning = how
	b.files = nil
	b.kustomized = nil
	b.skipped = nil
	b.reads = map[*node]int{}
	options := krusty.MakeDefaultOptions() // It runs no plugins, and no Helm.
	if b.unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}

	// Kustomize takes a URL wherever it takes a file, and has no other hook for that.
	building.Lock()
	defer building.Unlock()
	transport := http.DefaultTransport
	http.DefaultTransport = b
	defer func() {
		http.DefaultTransport = transport
		// Kustomize panics on some manifests that are not valid.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	return krusty.MakeKustomizer(options).Run(b, b.dir.realPath)
}

// refuse keeps the first reason, since Kustomize buries or drops the errors that it is given.
func (b *build) refuse(reason error) error {
	if b.refusal == nil {
		b.refusal = reason
	}
	return reason
}

func (b *build) refuseToFetch(what string) error {
	return b.refuse(&Error{b.position(), fmt.Sprintf("it needs %s, and vmcp-guard fetches and runs nothing; "+
		"if you trust it, pipe the output of kustomize build into vmcp-guard, with - as the path", what)})
}

// RoundTrip refuses every request.
func (b *build) RoundTrip(req *http.Request) (*http.Response, error) {
	return nil, b.refuseToFetch("the remote " + text.Quote(req.URL.Redacted()))
}

// nodeAt returns the node at an absolute path, named as the user named the directory.
func (b *build) nodeAt(abs string) *node {
	below, err := filepath.Rel(b.dir.realPath, abs)
	if err != nil {
		return b.node(abs, abs)
	}
	return b.child(b.dir, below)
}

// ReadFile gives Kustomize only regular files of a bounded size, and pruned kustomizations.
func (b *build) ReadFile(path string) ([]byte, error) {
	file := b.nodeAt(path)
	if isKustomization(path) {
		dir := b.nodeAt(filepath.Dir(path))
		generated := dir == b.dir && dir.kustomization == nil && filepath.Base(path) == konfig.DefaultKustomizationFileName()
		if generated || dir.kustomization != nil && dir.kustomization.file == file {
			return b.readKustomization(dir)
		}
	}
	data, err := b.textOf(file)
	if errors.Is(err, errTooLarge) || errors.Is(err, errNotRegular) {
		return nil, b.refuse(fileError(file.path, err))
	}
	if err != nil {
		return nil, err
	}
	if err := b.admit(file); err != nil {
		return nil, err
	}
	if b.reads[file] == 1 {
		if err := checkSizes(file, data); err != nil {
			return nil, b.refuse(err)
		}
		b.files = append(b.files, file)
	}
	return data, nil
}

// admit counts a read, and refuses one that the build may not make.
func (b *build) admit(n *node) error {
	b.reads[n]++
	switch {
	case b.repository != "" && !isWithin(n.realPath, b.repository):
		return b.refuse(fileError(n.path, errors.New("it is outside the repository")))
	case b.reads[n] > maxInclusions:
		return b.refuse(fileError(n.path, fmt.Errorf("one build includes it more than %d times", maxInclusions)))
	default:
		return nil
	}
}

func (b *build) readKustomization(dir *node) ([]byte, error) {
	if err := b.admit(dir); err != nil {
		return nil, err
	}
	k := b.top
	if own := dir.kustomization; own != nil {
		if own.err != nil {
			return nil, b.refuse(b.explainKustomization(own))
		}
		b.kustomized = append(b.kustomized, dir)
		if dir != b.dir || k == nil {
			k = own.Kustomization
		}
	}
	k = b.prune(dir, k)
	if what := needs(k); what != "" {
		return nil, b.refuseToFetch(what)
	}
	for _, inline := range inlineTexts(k) {
		if err := checkSizes(dir, []byte(inline)); err != nil {
			return nil, b.refuse(err)
		}
	}
	k.BuildMetadata = []string{types.OriginAnnotations}
	return json.Marshal(k)
}

func (b *build) position() Position {
	if b.dir.kustomization == nil {
		return Position{File: b.dir.shown()}
	}
	return Position{File: b.dir.kustomization.file.shown()}
}

func (b *build) explainKustomization(k *kustomization) error {
	if err := b.syntaxError(k.file); err != nil {
		return err
	}
	return fileError(k.file.path, k.err)
}

func (b *build) syntaxError(file *node) error {
	data, _ := b.textOf(file)
	_, err := parse(file, data, func([]byte) bool { return true })
	return err
}

// explain finds the cause of a failed build, which Kustomize's own error buries.
func (b *build) explain(err error) error {
	problem := strings.Join(strings.Fields(err.Error()), " ")
	if strings.Contains(problem, "external plugins disabled") || strings.Contains(problem, "--enable-helm") {
		_ = b.refuseToFetch("a plugin")
	}
	if b.refusal != nil {
		return b.refusal
	}
	for _, file := range slices.Backward(b.files) {
		if !isManifestName(file.path) {
			continue
		}
		if err := b.syntaxError(file); err != nil {
			return err
		}
	}
	if strings.Contains(problem, "is not in or below") {
		problem += "; --load-restrictor LoadRestrictionsNone allows that, as Flux does"
	}
	return &Error{b.position(), "Kustomize cannot build it: " + text.Cut(problem, 1000)}
}

// origins returns the mapping that a built object comes from, and then those that patch it.
func (b *build) origins(written *resource.Origin, kind, name string) []*source {
	unknown := []*source{{chunk: &chunk{start: Position{b.position().File, 1, 1}}}}
	if written == nil || written.Path == "" {
		return unknown
	}
	file := b.child(b.dir, written.Path)
	candidates, _ := b.sourcesOf(file)
	// The object may have gained a prefix and a suffix, so the longest name inside its own is the best.
	var base *source
	for _, s := range candidates {
		fits := s.head.text("kind") == kind && strings.Contains(name, s.head.name())
		if fits && (base == nil || len(s.head.name()) > len(base.head.name())) {
			base = s
		}
	}
	if base == nil {
		ofKind := slices.IndexFunc(candidates, func(s *source) bool { return s.head.text("kind") == kind })
		if ofKind < 0 {
			return unknown
		}
		base = candidates[ofKind]
	}
	return append([]*source{base}, b.patchesOf(file, kind, base.head.name(), name)...)
}

// patchesOf returns the patches for an object of a file, by its first or its final name, in the order in which they apply.
func (b *build) patchesOf(file *node, kind string, names ...string) []*source {
	applies := map[*node]bool{}
	above := file.above()
	for _, dir := range b.kustomized {
		if dir.kustomization.Kind == types.ComponentKind || slices.Contains(above, dir) {
			for _, patch := range dir.kustomization.patches {
				applies[patch] = true
			}
		}
	}
	var patches []*source
	for _, patch := range b.files {
		if !applies[patch] {
			continue
		}
		sources, _ := b.sourcesOf(patch)
		for _, s := range sources {
			if s.head.text("kind") == kind && slices.Contains(names, s.head.name()) {
				patches = append(patches, s)
			}
		}
	}
	return patches
}
