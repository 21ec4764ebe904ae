package gitops_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// An applier is a tool that takes a namespace from one state to the next.
type applier struct {
	name string
	// tries is how many attempts a sound state may take.
	tries int
	try   func(s *site, next state) error
}

var (
	flux = applier{"flux", 3, (*site).flux}
	helm = applier{"helm", 1, (*site).helm}
	// Each run of kubectl lands at least one more link of a chain of coupled edits.
	kubectl = applier{"kubectl", 6, (*site).kubectl}
)

// A site is a namespace that one applier manages.
type site struct {
	t         *testing.T
	namespace string
	applier   applier
	operator  *operator
	current   state
}

func newSite(t *testing.T, applier applier, pace pace) *site {
	t.Helper()
	namespace := newNamespace(t)
	return &site{t: t, namespace: namespace, applier: applier, operator: startOperator(t, namespace, pace)}
}

// apply tries a state until it lands or the tries run out, and returns the last error.
func (s *site) apply(next state) error {
	s.t.Helper()
	var err error
	for try := range s.applier.tries {
		err = s.applier.try(s, next)
		s.operator.settle()
		if err == nil {
			s.current = next
			return nil
		}
		s.t.Logf("try %d: %v", try+1, err)
	}
	return err
}

// land ends the test unless a state lands, and the audit then calls every vMCP verified.
func (s *site) land(next state) {
	s.t.Helper()
	err := s.apply(next)
	if s.applier.name == kubectl.name && strings.Contains(fmt.Sprint(err), "go through a temporary name") {
		s.giveDefinitionsTemporaryNames()
		err = s.apply(next)
	}
	if err != nil {
		s.t.Fatalf("this state:\n%s\ndid not land over this one:\n%s", next.manifests(), s.current.manifests())
	}
	s.expectStored(next)
}

// giveDefinitionsTemporaryNames follows the advice that kubectl's user gets on swapping two names.
func (s *site) giveDefinitionsTemporaryNames() {
	s.t.Helper()
	for name := range s.current.definitions {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"name": "temporary_%s"}}`, name))
		err := shared.Client.Patch(s.t.Context(), cluster.Object(kindDefinition, s.namespace, name), patch)
		expect.NoError(s.t, client.IgnoreNotFound(err))
	}
}

// expectStored waits until the namespace holds exactly a state, and the audit has verified it.
func (s *site) expectStored(want state) {
	s.t.Helper()
	objects := readObjects(s.t, s.namespace, want.manifests())
	expect.Eventually(s.t, func() error {
		var errs []error
		for _, object := range objects {
			live := cluster.Object(object.GetKind(), s.namespace, object.GetName())
			expect.NoError(s.t, shared.Client.Get(s.t.Context(), client.ObjectKeyFromObject(live), live))
			// A dry run fills in the CRD's defaults.
			defaulted := object.DeepCopy()
			defaulted.SetResourceVersion(live.GetResourceVersion())
			defaulted.SetFinalizers(live.GetFinalizers())
			defaulted.SetAnnotations(live.GetAnnotations())
			errs = append(errs, shared.Client.Update(s.t.Context(), defaulted, client.DryRunAll))
			if defaulted.GetGeneration() != live.GetGeneration() {
				errs = append(errs, fmt.Errorf("%s %s has the spec %v, want %v", live.GetKind(), live.GetName(), live.Object["spec"], object.Object["spec"]))
			}
		}
		return errors.Join(append(errs, s.verified(want))...)
	})
}

func (s *site) verified(want state) error {
	servers, err := list[struct{}, struct{ Conditions []metav1.Condition }](s.t.Context(), s.namespace, kindVMCP)
	if err != nil {
		return err
	}
	if !slices.Equal(names(servers), names(want.servers)) {
		return fmt.Errorf("the vMCPs are %q, want %q", names(servers), names(want.servers))
	}
	for name, v := range servers {
		condition := meta.FindStatusCondition(v.Status.Conditions, "ToolsVerified")
		if condition == nil || condition.Status != metav1.ConditionTrue || condition.ObservedGeneration != v.object.GetGeneration() {
			return fmt.Errorf("vMCP %s has the condition %v in this state:\n%s", name, condition, want.manifests())
		}
	}
	return nil
}

// prune deletes the objects of the current state that the next one lacks.
func (s *site) prune(next state) {
	s.t.Helper()
	kept := readObjects(s.t, s.namespace, next.manifests())
	for _, object := range readObjects(s.t, s.namespace, s.current.manifests()) {
		same := func(other *unstructured.Unstructured) bool {
			return other.GetKind() == object.GetKind() && other.GetName() == object.GetName()
		}
		if !slices.ContainsFunc(kept, same) {
			expect.NoError(s.t, client.IgnoreNotFound(shared.Client.Delete(s.t.Context(), object)))
		}
	}
}

// flux prunes only after the whole commit has been applied, as kustomize-controller does.
func (s *site) flux(next state) error {
	err := fluxApply(s.t, s.namespace, next.manifests())
	if err == nil {
		s.prune(next)
	}
	return err
}

// kubectl deletes nothing by itself, so its user first deletes what the commit removes.
func (s *site) kubectl(next state) error {
	s.prune(next)
	return shared.Apply(s.t.Context(), s.namespace, next.manifests()).Err
}

const release = "tools"

// helm upgrades a release to a chart of the state's manifests, and rolls back if that fails.
func (s *site) helm(next state) error {
	chart := s.t.TempDir()
	expect.NoError(s.t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	expect.NoError(s.t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("apiVersion: v2\nname: tools\nversion: 1.0.0\n"), 0o600))
	expect.NoError(s.t, os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(next.manifests()), 0o600))
	version, err := shared.Helm(s.t.Context(), "", "version", "--short")
	expect.NoError(s.t, err)
	atomic := "--rollback-on-failure"
	if strings.HasPrefix(version, "v3.") {
		atomic = "--atomic"
	}
	return s.runHelm("upgrade", release, chart, "--install", atomic)
}

func (s *site) runHelm(args ...string) error {
	_, err := shared.Helm(s.t.Context(), "", append(args, "--namespace", s.namespace, "--timeout=2m")...)
	return err
}

// rollBack ends the test unless `helm rollback` restores the previous state.
func (s *site) rollBack(previous state) {
	s.t.Helper()
	if err := s.runHelm("rollback", release); err != nil {
		s.t.Fatalf("%v\nThe rollback was from this state:\n%s\nto this one:\n%s", err, s.current.manifests(), previous.manifests())
	}
	s.operator.settle()
	s.current = previous
	s.expectStored(previous)
}
