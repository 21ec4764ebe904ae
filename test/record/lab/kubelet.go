package lab

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

const vmcpContainer = "vmcp"

// startBackendPods marks every pod ready but those of vMCPs. It reports whether
// a backend's Deployment is still waiting for Kubernetes' controllers.
func (l *Lab) startBackendPods(ctx context.Context, namespace string) (bool, error) {
	var pods corev1.PodList
	var deployments appsv1.DeploymentList
	in := client.InNamespace(namespace)
	if err := errors.Join(l.Cluster.Client.List(ctx, &pods, in), l.Cluster.Client.List(ctx, &deployments, in)); err != nil {
		return false, err
	}
	pending := false
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning || findVMCP(&pod) != nil {
			continue
		}
		pending = true
		if err := l.markReady(ctx, &pod); err != nil {
			return false, err
		}
	}
	for _, deployment := range deployments.Items {
		if !ownedByServer(&deployment) && !getsNoPod(&deployment) && deployment.Status.ReadyReplicas == 0 {
			pending = true
		}
	}
	return pending, nil
}

func (l *Lab) markReady(ctx context.Context, pod *corev1.Pod) error {
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		})
	}
	return client.IgnoreNotFound(l.Cluster.Client.Status().Patch(ctx, pod, patch))
}

func findVMCP(pod *corev1.Pod) *corev1.Container {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == vmcpContainer })
	if i < 0 {
		return nil
	}
	return &pod.Spec.Containers[i]
}

func ownedByServer(object metav1.Object) bool {
	owner := metav1.GetControllerOf(object)
	return owner != nil && owner.Kind == recording.VirtualMCPServer
}

// getsNoPod reports whether a Deployment wants no pod, or the API server refuses its pod.
func getsNoPod(deployment *appsv1.Deployment) bool {
	return *deployment.Spec.Replicas == 0 || slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentReplicaFailure
	})
}

// workloadOf is the StatefulSet that an MCPServer's proxy would create.
func workloadOf(server client.Object) *appsv1.StatefulSet {
	selector := map[string]string{"workload": server.GetName()}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: server.GetNamespace(), Name: server.GetName(),
			Labels: map[string]string{"toolhive": "true", "toolhive-name": server.GetName()},
		},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: selector},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "mcp", Image: "registry.example.com/mcp:1"}}},
			},
		},
	}
}
