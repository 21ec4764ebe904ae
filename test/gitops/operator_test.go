package gitops_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

// A pace is how the operator's work interleaves with an apply.
type pace struct {
	name string
	// lag is how long the operator takes to notice a change.
	lag time.Duration
	// deployLag is how long it takes from a backend's new toolConfigHash to the start of its rollout.
	deployLag time.Duration
	// instantRollouts ends a rollout as soon as it starts. Otherwise it lasts until settle.
	instantRollouts bool
}

var paces = []pace{
	{name: "slow rollouts"},
	{name: "instant rollouts", instantRollouts: true},
	{name: "a busy operator", lag: 300 * time.Millisecond},
}

// An operator stands in for ToolHive's operator, the Deployment controller and the
// backends' pods in one namespace. It makes the real operator's writes in the real
// order. As there, a backend stays Ready through a rollout and lists its old tools
// until the rollout ends.
type operator struct {
	t         *testing.T
	namespace string
	pace      pace
	listener  *mcpserver.Server

	mu   sync.Mutex
	pods map[string]*mcpserver.Backend
}

// The fields of status that the operator writes.
type (
	toolConfigStatus struct {
		ConfigHash         string             `json:"configHash,omitempty"`
		ObservedGeneration int64              `json:"observedGeneration,omitempty"`
		Conditions         []metav1.Condition `json:"conditions,omitempty"`
	}
	backendStatus struct {
		Phase              string `json:"phase,omitempty"`
		URL                string `json:"url,omitempty"`
		ToolConfigHash     string `json:"toolConfigHash"`
		ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	}
)

// A stored object has its spec and status decoded.
type stored[Spec, Status any] struct {
	Spec   Spec   `json:"spec"`
	Status Status `json:"status"`
	object *unstructured.Unstructured
}

type (
	storedToolConfig = stored[toolConfig, toolConfigStatus]
	storedBackend    = stored[backendSpec, backendStatus]
)

func emptyList(kind string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(cluster.APIVersion)
	list.SetKind(kind + "List")
	return list
}

func list[Spec, Status any](ctx context.Context, namespace, kind string) (map[string]*stored[Spec, Status], error) {
	objects := emptyList(kind)
	if err := shared.Client.List(ctx, objects, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	byName := map[string]*stored[Spec, Status]{}
	for _, object := range objects.Items {
		text, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		decoded := &stored[Spec, Status]{object: &object}
		if err := json.Unmarshal(text, decoded); err != nil {
			return nil, err
		}
		byName[object.GetName()] = decoded
	}
	return byName, nil
}

func (s *stored[Spec, Status]) writeStatus(ctx context.Context) error {
	patch, err := json.Marshal(map[string]Status{"status": s.Status})
	if err != nil {
		return err
	}
	return shared.Client.Status().Patch(ctx, s.object.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// startOperator reconciles the namespace whenever a backend or a tool config changes.
func startOperator(t *testing.T, namespace string, pace pace) *operator {
	t.Helper()
	o := &operator{t: t, namespace: namespace, pace: pace, listener: mcpserver.Listen(), pods: map[string]*mcpserver.Backend{}}
	t.Cleanup(o.listener.Close)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)

	watcher, err := client.NewWithWatch(shared.Config, client.Options{Mapper: shared.Client.RESTMapper()})
	expect.NoError(t, err)
	changed := make(chan struct{}, 1)
	for _, kind := range []string{cluster.MCPServer, kindToolConfig} {
		// Starting from the API server's cache works on every version of etcd.
		from := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		watch, err := watcher.Watch(t.Context(), emptyList(kind), from)
		expect.NoError(t, err)
		running.Go(func() {
			for range watch.ResultChan() {
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		})
	}
	running.Go(func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case <-changed:
			}
			time.Sleep(pace.lag)
			// A conflict means that another change is on its way, and settle reports any other error.
			_ = o.reconcile(t.Context(), pace.instantRollouts)
		}
	})
	return o
}

// settle lets the operator catch up and every rollout end, as happens between two tries.
func (o *operator) settle() {
	o.t.Helper()
	expect.Eventually(o.t, func() error { return o.reconcile(o.t.Context(), true) })
	waitForWatches(o.t)
}

func (o *operator) reconcile(ctx context.Context, endRollouts bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	configs, err := list[toolConfig, toolConfigStatus](ctx, o.namespace, kindToolConfig)
	if err != nil {
		return err
	}
	backends, err := list[backendSpec, backendStatus](ctx, o.namespace, cluster.MCPServer)
	if err != nil {
		return err
	}
	var errs []error
	var used []string
	for _, b := range backends {
		used = append(used, b.Spec.ToolConfig.Name)
	}
	for _, name := range names(configs) {
		errs = append(errs, reconcileToolConfig(ctx, configs[name], slices.Contains(used, name)))
	}
	for _, name := range names(backends) {
		errs = append(errs, o.reconcileBackend(ctx, backends[name], configs, endRollouts))
	}
	return errors.Join(append(errs, o.collectGarbage(ctx, backends))...)
}

const toolConfigFinalizer = "toolhive.stacklok.dev/toolconfig-finalizer"

func reconcileToolConfig(ctx context.Context, c *storedToolConfig, used bool) error {
	// The real operator writes the whole object from its Go types, which drops empty values.
	update := func() error {
		spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.Spec)
		if err != nil {
			return err
		}
		c.object.Object["spec"] = spec
		return shared.Client.Update(ctx, c.object)
	}
	if c.object.GetDeletionTimestamp() != nil {
		if !used && controllerutil.RemoveFinalizer(c.object, toolConfigFinalizer) {
			return update()
		}
		return nil
	}
	if controllerutil.AddFinalizer(c.object, toolConfigFinalizer) {
		if err := update(); err != nil {
			return err
		}
	}

	generation := c.object.GetGeneration()
	if len(c.Status.Conditions) > 0 && c.Status.Conditions[0].ObservedGeneration == generation {
		return nil
	}
	c.Status.Conditions = []metav1.Condition{{
		Type: "Valid", Status: metav1.ConditionTrue, Reason: "Accepted", ObservedGeneration: generation, LastTransitionTime: metav1.Now(),
	}}
	spec, err := json.Marshal(c.Spec)
	if err != nil {
		return err
	}
	hash := fmt.Sprintf("%.8x", sha256.Sum256(spec))
	if hash != c.Status.ConfigHash {
		c.Status.ConfigHash = hash
		c.Status.ObservedGeneration = generation
	}
	return c.writeStatus(ctx)
}

func (o *operator) reconcileBackend(ctx context.Context, b *storedBackend, configs map[string]*storedToolConfig, endRollout bool) error {
	// set writes the status if it differs from the stored one.
	set := func(status backendStatus) error {
		if status == b.Status {
			return nil
		}
		b.Status = status
		return b.writeStatus(ctx)
	}
	status := b.Status
	config := configs[b.Spec.ToolConfig.Name]
	if config == nil && b.Spec.ToolConfig.Name != "" {
		status.Phase = "Failed"
		return set(status)
	}
	config = cmp.Or(config, &storedToolConfig{})
	if status.ToolConfigHash != config.Status.ConfigHash {
		status.ToolConfigHash = config.Status.ConfigHash
		if err := set(status); err != nil {
			return err
		}
		time.Sleep(o.pace.deployLag)
	}

	deployment, err := o.deploy(ctx, b)
	if err != nil {
		return err
	}
	if err := o.roll(ctx, deployment, config.Spec.proxy(imageTools(b.Spec.Image)), endRollout); err != nil {
		return err
	}
	status.ObservedGeneration = b.object.GetGeneration()
	status.Phase = "Pending"
	if deployment.Status.ReadyReplicas > 0 {
		status.Phase = "Ready"
		status.URL = o.pods[deployment.Name].URL
	}
	return set(status)
}

// deploy creates or updates a backend's Deployment, whose pods change with the image and the tool config.
func (o *operator) deploy(ctx context.Context, b *storedBackend) (*appsv1.Deployment, error) {
	name := b.object.GetName()
	labels := map[string]string{"app": "mcpserver", "toolhive": "true", "toolhive-name": name}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: name, Labels: labels}}
	_, err := controllerutil.CreateOrUpdate(ctx, shared.Client, deployment, func() error {
		template := &deployment.Spec.Template
		if deployment.Spec.Selector == nil {
			deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
			template.Labels = labels
			template.Spec.Containers = []corev1.Container{{Name: "toolhive", Image: "registry.example.com/proxy"}}
		}
		template.Annotations = map[string]string{"run-config": b.Spec.Image + " " + b.Status.ToolConfigHash}
		return controllerutil.SetControllerReference(b.object, deployment, shared.Client.Scheme())
	})
	return deployment, err
}

// roll starts the Deployment's rollout if it has changed, and ends it if asked to.
func (o *operator) roll(ctx context.Context, deployment *appsv1.Deployment, tools []tool, end bool) error {
	status := &deployment.Status
	started := status.ObservedGeneration == deployment.Generation
	ended := started && status.Replicas == status.ReadyReplicas
	if ended || started && !end {
		return nil
	}
	status.ObservedGeneration = deployment.Generation
	status.UpdatedReplicas = 1
	status.Replicas = status.ReadyReplicas + 1
	if end {
		o.serve(deployment.Name, tools)
		status.Replicas = 1
		status.ReadyReplicas = 1
		status.AvailableReplicas = 1
	}
	return shared.Client.Status().Update(ctx, deployment)
}

func (o *operator) serve(backend string, tools []tool) {
	if o.pods[backend] == nil {
		o.pods[backend] = o.listener.Add(backend, mcpserver.Options{})
	}
	var list []json.RawMessage
	for _, t := range tools {
		annotations := mcpserver.Destructive
		if t.readOnly {
			annotations = mcpserver.ReadOnly
		}
		list = append(list, mcpserver.Tool(t.name, annotations))
	}
	o.pods[backend].SetTools(list...)
}

// collectGarbage deletes the Deployments of backends that are gone.
func (o *operator) collectGarbage(ctx context.Context, backends map[string]*storedBackend) error {
	var deployments appsv1.DeploymentList
	if err := shared.Client.List(ctx, &deployments, client.InNamespace(o.namespace)); err != nil {
		return err
	}
	var errs []error
	for _, deployment := range deployments.Items {
		if backends[deployment.Name] == nil {
			errs = append(errs, shared.Client.Delete(ctx, &deployment))
		}
	}
	return errors.Join(errs...)
}
