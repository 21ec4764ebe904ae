package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/record/guard"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// errRefused means that the API server would not store an object.
var errRefused = errors.New("the API server refuses it")

// Run applies a case in a new namespace, and returns what the operator and vmcp
// did with it. The verdict is the webhook's, or nil if it was not asked.
func (l *Lab) Run(ctx context.Context, c *recording.Case) (*recording.Runtime, *guard.Verdict, error) {
	if err := l.StartControllers(ctx); err != nil {
		return nil, nil, err
	}
	if l.opts.Webhook != "" {
		if err := l.StartWebhook(ctx); err != nil {
			return nil, nil, err
		}
	}
	t, err := l.newNamespace(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	defer t.network.close()
	l.operator.clearLog()

	verdict, err := t.run(ctx)
	switch {
	case errors.Is(err, errRefused):
		t.result.Outcome = recording.Refused
		t.note(err.Error())
		err = nil
	case errors.Is(err, errStuck):
		t.result.Outcome = recording.OperatorStuck
		t.note(failedWatch.FindString(l.operator.log()))
		err = nil
	case t.result.Outcome == recording.NoDeployment || t.result.Outcome == recording.NoService || len(t.result.Unready) > 0:
		t.note(l.operator.complaints(t.c.Server().GetNamespace())...)
	}
	if err == nil && verdict != nil && t.result.Outcome != recording.Refused {
		err = t.awaitAudit(ctx, verdict)
	}
	return t.result, verdict, errors.Join(err, t.cleanUp(ctx))
}

// Install applies a case in a new namespace, for a scenario to go on from. Its
// objects may hold several vMCPs, and none is run. It returns the stored
// objects, and a function that stops their backends.
func (l *Lab) Install(ctx context.Context, c *recording.Case) (*recording.Case, func(), error) {
	if err := l.StartControllers(ctx); err != nil {
		return nil, nil, err
	}
	t, err := l.newNamespace(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	if err := t.createSurroundings(ctx); err != nil {
		return nil, nil, err
	}
	return t.c, t.network.close, t.create(ctx, t.c.Server())
}

func (l *Lab) newNamespace(ctx context.Context, c *recording.Case) (*trial, error) {
	l.namespaces++
	namespace := fmt.Sprintf("case-%d", l.namespaces)
	return l.newTrial(c.In(namespace)), l.Cluster.CreateNamespace(ctx, namespace, caseLabels)
}

func (t *trial) run(ctx context.Context) (*guard.Verdict, error) {
	if err := t.createSurroundings(ctx); err != nil {
		return nil, err
	}
	var verdict *guard.Verdict
	if t.webhook != nil {
		verdict = guard.Admit(ctx, t.Cluster, t.c.Server())
	}
	if err := t.create(ctx, t.c.Server()); err != nil {
		return verdict, err
	}
	return verdict, t.deploy(ctx)
}

// createSurroundings stores all but the vMCP, and returns once each backend
// that can become ready is answering.
func (t *trial) createSurroundings(ctx context.Context) error {
	for _, object := range t.inCreationOrder() {
		if err := t.create(ctx, object); err != nil {
			return err
		}
	}
	for _, object := range t.inCreationOrder() {
		if err := t.settleSurrounding(ctx, object); err != nil {
			return err
		}
	}
	if err := t.serveStaticBackends(ctx, nil); err != nil {
		return err
	}
	text, err := json.Marshal(t.c.Objects)
	if err != nil {
		return err
	}
	return t.network.listenOnAll(ctx, string(text))
}

// inCreationOrder returns all but the vMCP, with backends after what they refer to.
func (t *trial) inCreationOrder() []*unstructured.Unstructured {
	var others, backends []*unstructured.Unstructured
	for _, object := range t.c.Objects {
		if recording.IsBackend(object) {
			backends = append(backends, object)
		} else if object != t.c.Server() {
			others = append(others, object)
		}
	}
	return append(others, backends...)
}

func (t *trial) create(ctx context.Context, object *unstructured.Unstructured) error {
	if err := fitToSandbox(object); err != nil {
		return err
	}
	if object.GetKind() == cluster.MCPServer {
		if err := t.Cluster.Client.Create(ctx, workloadOf(object)); err != nil && !apierrors.IsInvalid(err) {
			return err
		}
	}
	return refusal(t.Cluster.Client.Create(ctx, object))
}

func refusal(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return err
}

// standInPort replaces port 8080, which vmcp takes on every address.
const standInPort int64 = 8090

// fitToSandbox makes the changes without which a sound object would fail on loopback.
func fitToSandbox(object *unstructured.Unstructured) error {
	movePort := func(field string) error {
		if port := recording.Field[int](object, "spec", field); port != 0 && port != 8080 {
			return nil
		}
		return unstructured.SetNestedField(object.Object, standInPort, "spec", field)
	}
	switch object.GetKind() {
	case cluster.MCPServer, cluster.MCPRemoteProxy:
		return movePort("proxyPort")
	case "EmbeddingServer":
		return movePort("port")
	case "MCPOIDCConfig":
		if recording.Has(object, "spec", "inline") {
			return unstructured.SetNestedField(object.Object, true, "spec", "inline", "jwksAllowPrivateIP")
		}
	}
	return nil
}

func (t *trial) settleSurrounding(ctx context.Context, object *unstructured.Unstructured) error {
	phase := func() string { return recording.Text(object, "status", "phase") }
	reached := func() (bool, error) { return phase() == "Ready" || phase() == "Valid", nil }
	switch object.GetKind() {
	case cluster.MCPServerEntry, "MCPGroup":
	case cluster.MCPServer, cluster.MCPRemoteProxy, "EmbeddingServer":
		// The phase can be Ready before the address is written.
		reached = func() (bool, error) { return phase() == "Ready" && recording.Has(object, "status", "url"), nil }
	case "MCPExternalAuthConfig", "MCPOIDCConfig", "MCPAuthzConfig", "MCPTelemetryConfig":
		reached = func() (bool, error) { return recording.Has(object, "status", "conditions"), nil }
	default:
		return nil
	}
	ready, err := t.Settle(ctx, object, reached)
	switch {
	case err != nil || !recording.IsBackend(object):
		return err
	case !ready:
		if t.result.Unready == nil {
			t.result.Unready = map[string]string{}
		}
		t.result.Unready[object.GetName()] = phase()
		return nil
	case object.GetKind() == cluster.MCPServerEntry:
		return t.serve(ctx, object, recording.Text(object, "spec", "remoteUrl"))
	}
	return t.serve(ctx, object, recording.Text(object, "status", "url"))
}

// serve runs the stand-in for a backend at address.
func (t *trial) serve(ctx context.Context, object *unstructured.Unstructured, address string) error {
	opts, err := standIn(t.c, object)
	if err != nil {
		return err
	}
	backend, err := t.network.serveBackend(ctx, object.GetName(), address, opts)
	if slices.Contains(t.c.Members(), object) {
		t.network.members[object.GetName()] = backend
	}
	return err
}

// notAFailure matches the conditions that are good news when false, and vmcp-guard's own.
var notAFailure = regexp.MustCompile(`Warning$|^IdentitySynthesized$|^ToolsVerified$`)

// deploy follows the stored vMCP as far as it gets.
func (t *trial) deploy(ctx context.Context) error {
	server := t.c.Server()
	var deployment appsv1.Deployment
	deployed, err := t.Settle(ctx, server, func() (bool, error) {
		var services corev1.ServiceList
		if err := errors.Join(
			t.Cluster.Client.List(ctx, &services, client.InNamespace(server.GetNamespace())),
			client.IgnoreNotFound(t.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(server), &deployment)),
		); err != nil {
			return false, err
		}
		hasService := slices.ContainsFunc(services.Items, func(s corev1.Service) bool { return ownedByServer(&s) })
		return hasService && ownedByServer(&deployment), nil
	})
	if err != nil {
		return err
	}
	if deployed {
		return t.runPod(ctx, &deployment)
	}
	t.result.Outcome = recording.NoDeployment
	if ownedByServer(&deployment) {
		t.result.Outcome = recording.NoService
	}
	t.result.Phase = recording.Text(server, "status", "phase")
	t.result.Conditions = map[string]string{}
	for _, condition := range recording.Field[[]metav1.Condition](server, "status", "conditions") {
		if condition.Status == metav1.ConditionFalse && !notAFailure.MatchString(condition.Type) {
			t.result.Conditions[condition.Type] = condition.Reason
			t.note(condition.Type + ": " + condition.Message)
		}
	}
	return nil
}

func (t *trial) runPod(ctx context.Context, deployment *appsv1.Deployment) error {
	var pods corev1.PodList
	if err := poll(ctx, "the vMCP's pod", func() (bool, error) {
		err := errors.Join(
			t.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(deployment), deployment),
			t.Cluster.Client.List(ctx, &pods, client.InNamespace(deployment.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)))
		return len(pods.Items) > 0 || getsNoPod(deployment), err
	}); err != nil {
		return err
	}
	t.result.Outcome = recording.NoPod
	if len(pods.Items) == 0 || findVMCP(&pods.Items[0]) == nil {
		for _, condition := range deployment.Status.Conditions {
			t.note(condition.Message)
		}
		return nil
	}
	c, err := t.containerOf(ctx, &pods.Items[0])
	if apierrors.IsNotFound(err) || errors.Is(err, errMissingKey) {
		t.note(err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	if err := t.network.listenOnAll(ctx, string(c.files[configPath])); err != nil {
		return err
	}
	names := map[string]bool{}
	for _, member := range t.c.Members() {
		names[member.GetName()] = true
	}
	return t.observe(ctx, c, len(names))
}

func (t *trial) awaitAudit(ctx context.Context, verdict *guard.Verdict) error {
	return cluster.Eventually(ctx, func() error {
		condition, err := guard.ToolsVerified(ctx, t.Cluster, t.c.Server())
		if err == nil {
			verdict.Condition = condition.Reason
		}
		return err
	})
}

// cleanUp removes the case. An operator that it left stuck is started again,
// since that would wait longer after each failure.
func (t *trial) cleanUp(ctx context.Context) error {
	objects := append(t.inCreationOrder(), t.c.Server())
	slices.Reverse(objects)
	if err := t.remove(ctx, objects); err != nil || t.result.Outcome != recording.OperatorStuck {
		return err
	}
	t.operator.stop()
	return t.startOperator(ctx)
}
