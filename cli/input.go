package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// input is the flags that say what to read.
type input struct {
	*app
	kubeconfig, context, namespace, snapshot string
	allNamespaces, cluster, allowEmpty       bool
	backends, allowCIDRs, exclude            []string
	timeout                                  time.Duration
	toolhiveVersion                          release.Flag
	loadRestrictor                           *choice
	settings                                 policy.Settings
}

// usesCluster reports whether files are to be laid over a cluster.
func (in *input) usesCluster() bool { return in.cluster || in.kubeconfig != "" || in.context != "" }

// A session is one command's access to objects and catalogs.
type session struct {
	*input
	// kube is nil offline.
	kube   *kube
	source *source
}

// run calls a command's work in a session.
func (in *input) run(paths []string, work func(*session) error) (err error) {
	if in.timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	s := &session{input: in}
	if len(paths) == 0 || in.usesCluster() {
		if s.kube, err = in.connect(); err != nil {
			return err
		}
	}
	if s.source, err = newSource(in, s.kube); err != nil {
		return err
	}
	defer s.source.close()
	return work(s)
}

// A scene is one namespace, with the objects of one variant of the files on top.
type scene struct {
	*store.Namespace
	variant   *manifest.Variant
	documents map[toolhive.Ref]*manifest.Document
	// stored is the cluster's namespace without the files, if there are both.
	stored *store.Namespace
	// only names the vMCPs to judge. Nil means all.
	only map[string]bool

	groupNames []string
}

// load returns the scenes of some paths, or of the cluster if there are none.
func (s *session) load(ctx context.Context, paths []string) (scenes []*scene, notes []string, err error) {
	if len(paths) == 0 {
		scenes, err = s.loadCluster(ctx)
		return scenes, nil, err
	}
	namespace := cmp.Or(s.namespace, metav1.NamespaceDefault)
	if s.kube != nil {
		namespace = s.kube.namespace
	}
	set, err := manifest.Read(paths, manifest.Options{
		Namespace: namespace, Exclude: s.exclude, Unrestricted: s.loadRestrictor.value == noLoadRestrictions, Stdin: s.In,
	})
	if err != nil {
		return nil, nil, err
	}
	for i := range set.Variants {
		variant, err := s.loadVariant(ctx, &set.Variants[i], set.CRDs)
		if err != nil {
			return nil, nil, err
		}
		scenes = append(scenes, variant...)
	}
	return scenes, set.Notes, nil
}

func (s *session) loadCluster(ctx context.Context) ([]*scene, error) {
	namespace := s.kube.namespace
	if s.allNamespaces {
		namespace = metav1.NamespaceAll
	}
	objects, err := s.kube.store(ctx, namespace)
	if err != nil {
		return nil, err
	}
	objects.GiveRelease(s.toolhiveVersion.Release)
	var scenes []*scene
	for _, name := range objects.Namespaces() {
		scenes = append(scenes, &scene{Namespace: objects.Namespace(name), variant: &manifest.Variant{}})
	}
	return scenes, nil
}

func (s *session) loadVariant(ctx context.Context, variant *manifest.Variant, crds []crd.CRD) ([]*scene, error) {
	var scenes []*scene
	byNamespace := map[string][]*manifest.Document{}
	for _, d := range variant.Documents {
		if namespace := d.Object.GetNamespace(); d.Standalone {
			objects := &store.Store{}
			objects.GiveRelease(s.toolhiveVersion.Release)
			objects.Put(d.Object) // only what is stored has an address
			scenes = append(scenes, newScene(objects.Namespace(namespace), &manifest.Variant{}, d))
		} else {
			byNamespace[namespace] = append(byNamespace[namespace], d)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		objects := &store.Store{}
		if s.kube != nil {
			var err error
			if objects, err = s.kube.store(ctx, namespace); err != nil {
				return nil, err
			}
		}
		objects.GiveRelease(s.toolhiveVersion.Release)
		stored := objects.Namespace(namespace)
		for _, crd := range crds {
			objects.SetFields(crd.Kind, crd.Fields)
		}
		sc := newScene(objects.Namespace(namespace), variant, byNamespace[namespace]...)
		if s.kube != nil {
			sc.stored = stored
			sc.only = sc.touched()
		} else {
			sc.Namespace = sc.Committed() // which indexes it
		}
		scenes = append(scenes, sc)
	}
	return scenes, nil
}

func newScene(under *store.Namespace, variant *manifest.Variant, documents ...*manifest.Document) *scene {
	sc := &scene{variant: variant, documents: map[toolhive.Ref]*manifest.Document{}}
	objects := make([]toolhive.Object, len(documents))
	for i, d := range documents {
		objects[i], sc.documents[toolhive.RefTo(d.Object)] = d.Object, d
	}
	sc.Namespace = under.With(objects...)
	return sc
}

// configs returns the vMCPs to judge, and the objects that none uses. Of a
// cluster under files, those are the ones that the files touch.
func (sc *scene) configs() []*resolve.Config {
	var configs []*resolve.Config
	covered := map[toolhive.Ref]bool{}
	for _, obj := range sc.All(toolhive.KindVMCP) {
		if v, ok := obj.(*toolhive.VirtualMCPServer); ok && (sc.only == nil || sc.only[v.Name]) {
			config := resolve.VMCP(sc.Namespace, v)
			configs = append(configs, config)
			for _, used := range config.Objects {
				covered[toolhive.RefTo(used)] = true
			}
		}
	}
	for _, obj := range slices.Concat(sc.All(toolhive.KindDefinition), sc.All(toolhive.KindToolConfig)) {
		if ref := toolhive.RefTo(obj); !covered[ref] && (sc.only == nil || sc.documents[ref] != nil) {
			configs = append(configs, slices.DeleteFunc(engine.Configs(sc.Namespace, obj), isServer)...)
		}
	}
	return configs
}

func isServer(config *resolve.Config) bool { return config.VMCP != nil }

// touched returns the names of the vMCPs that rest on the files' objects, or did before.
func (sc *scene) touched() map[string]bool {
	names := map[string]bool{}
	for ref := range sc.documents {
		for _, v := range slices.Concat(sc.Users(ref), sc.stored.Users(ref)) {
			names[v.Name] = true
		}
	}
	return names
}

// requireServers keeps a wrong path or namespace from passing for a clean result.
func (s *session) requireServers(found int, paths []string) error {
	where := "in " + strings.Join(paths, ", ")
	switch {
	case found > 0 || s.allowEmpty:
		return nil
	case len(paths) > 0 && s.kube != nil:
		where += ", nor one in the cluster that rests on their objects"
	case len(paths) > 0:
	case s.allNamespaces:
		where = "in any namespace"
	default:
		where = fmt.Sprintf("in namespace %q (try -n or -A)", s.kube.namespace)
	}
	return fmt.Errorf("found no VirtualMCPServer %s; if that is expected, pass --allow-empty", where)
}
