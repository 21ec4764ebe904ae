package kustomize

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Options say how to build.
type Options struct {
	// Unrestricted lets a kustomization read files outside its own directory.
	Unrestricted bool
	// Repository is the directory that the build may not leave. It may be nil.
	Repository *tree.Entry
	// Ignored reports the files that the build does not get. It may be nil.
	Ignored func(*tree.Entry) bool
	// Filter may be nil. The build then leaves nothing out, and fails on an External.
	Filter Filter
}

// A Result is what a build made, and what it read.
type Result struct {
	Objects []Object
	// Files are in the order of reading, so a base comes before its patches.
	Files          []*tree.Entry
	Kustomizations []*Kustomization
}

// An Object is one object that was built.
type Object struct {
	yamlfile.Object
	// Sources returns the mapping that it comes from, and then those that patch it. There is at least one.
	Sources func() []*yamlfile.Mapping
}

// Build runs Kustomize on a kustomization. Its error is a *yamlfile.Error.
func Build(top *Kustomization, options Options) (*Result, error) {
	box := newSandbox(top, options, options.Filter)
	resources, err := box.run()
	if err != nil && box.refusal == nil && options.Filter != nil {
		// Something that is wanted may rest on something that was left out, as a replacement does.
		box = newSandbox(top, options, nil)
		resources, err = box.run()
	}
	if err != nil {
		return nil, box.explain(err)
	}
	finder := newSourceFinder(top, &box.Result)
	for _, built := range resources.Resources() {
		object, err := newObject(built, finder)
		if err == nil {
			box.Objects = append(box.Objects, object)
		} else if built.GetGvk().Group == toolhive.Group {
			return nil, box.explain(err)
		}
	}
	return &box.Result, nil
}

func newObject(built *resource.Resource, finder *sourceFinder) (Object, error) {
	origin, _ := built.GetOrigin() // Without one, the object is placed in the kustomization.
	if err := built.SetOrigin(nil); err != nil {
		return Object{}, err
	}
	data, err := built.MarshalJSON()
	kind, name := built.GetKind(), built.GetName()
	return Object{Object: yamlfile.NewObject(data), Sources: sync.OnceValue(func() []*yamlfile.Mapping { return finder.find(origin, kind, name) })}, err
}

// building guards what Kustomize keeps in globals: its schemas, and the HTTP transport that it uses.
var building sync.Mutex

func (s *sandbox) run() (resources resmap.ResMap, err error) {
	options := krusty.MakeDefaultOptions() // It runs no plugins, and no Helm.
	if s.options.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}

	// Kustomize takes a URL wherever it takes a file, and has no other hook for that.
	building.Lock()
	defer building.Unlock()
	transport := http.DefaultTransport
	http.DefaultTransport = s
	defer func() {
		http.DefaultTransport = transport
		// Kustomize panics on some manifests that are not valid.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	return krusty.MakeKustomizer(options).Run(s, s.top.Dir.RealPath)
}

// explain finds the cause of a failed build, which Kustomize's own error buries.
func (s *sandbox) explain(err error) error {
	problem := strings.Join(strings.Fields(err.Error()), " ")
	if strings.Contains(problem, "external plugins disabled") || strings.Contains(problem, "--enable-helm") {
		return s.refuseToFetch("a plugin")
	}
	if s.refusal != nil {
		return s.refusal
	}
	for _, file := range slices.Backward(s.Files) {
		if tree.IsManifestName(file.Path) && len(file.Contents().Faults) > 0 {
			return file.Contents().Err()
		}
	}
	if strings.Contains(problem, "is not in or below") {
		problem += "; --load-restrictor LoadRestrictionsNone allows that, as Flux does"
	}
	if slices.ContainsFunc(s.Kustomizations, func(k *Kustomization) bool { return k.Externals() != nil }) {
		problem = "without its remotes, charts and plugins: " + problem
	}
	return yamlfile.Errorf(yamlfile.Position{File: s.top.Name()}, "Kustomize cannot build it: %s", text.Cut(problem, 1000))
}
