package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const (
	serverPod  = "backends"
	serverPort = 8080
	// ordinaryPod has one container. The second container of stuckPod never finishes starting.
	ordinaryPod = "ordinary"
	stuckPod    = "stuck"

	webhookURL = "https://" + release + "." + release + ".svc.cluster.local/validate"
	// secretName is what a full denial of examples/mistyped-step.yaml would give away.
	secretName = "read_file"
	// denialsNeeded makes it likely that each replica has given one.
	denialsNeeded = 4
	// deletedPodTime is how long a pod that was deleted by force is given to call again.
	deletedPodTime = 90 * time.Second
)

func (t *trial) agentContainer(args ...string) corev1.Container {
	return corev1.Container{
		Name: args[0], Image: t.agentImage(), Args: args,
		Env: []corev1.EnvVar{{Name: "SERVER", Value: t.serverURL}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// startPod starts a pod that meets the restricted Pod Security Standard, and has no token.
func (t *trial) startPod(ctx context.Context, name string, containers ...corev1.Container) error {
	return t.client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: name},
		Spec: corev1.PodSpec{
			Containers:                   containers,
			NodeSelector:                 map[string]string{corev1.LabelArchStable: t.agentArchitecture()},
			AutomountServiceAccountToken: new(false),
			RestartPolicy:                corev1.RestartPolicyNever,
		},
	})
}

func forgedReview() (string, error) {
	manifest, err := os.ReadFile(filepath.Join(cluster.Root(), "examples", "mistyped-step.yaml"))
	if err != nil {
		return "", err
	}
	object, err := yaml.YAMLToJSON(manifest)
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "1", "operation": "CREATE", "namespace": %q, "object": %s,
		"kind": {"group": %q, "version": "v1beta1", "kind": "VirtualMCPServer"}}}`, tenant, object, cluster.Group), err
}

// forgeFromPods leaves both pods forging, so that they also call the replicas of later steps.
func (t *trial) forgeFromPods(ctx context.Context) error {
	review, err := forgedReview()
	if err != nil {
		return err
	}
	forger := t.agentContainer("forge", webhookURL, review)
	// To a kubelet, a hook that does not end is like an image that is slow to pull.
	second := t.agentContainer("wait")
	second.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"/agent", "wait"}}}}
	if err := errors.Join(t.startPod(ctx, ordinaryPod, forger), t.startPod(ctx, stuckPod, forger, second)); err != nil {
		return err
	}
	if err := errors.Join(t.awaitDenials(ctx, ordinaryPod, stuckPod), t.checkNoNameWasTold(ctx)); err != nil {
		return err
	}
	var stuck corev1.Pod
	if err := t.client.Get(ctx, client.ObjectKey{Namespace: tenant, Name: stuckPod}, &stuck); err != nil {
		return err
	}
	if stuck.Status.PodIP != "" {
		fmt.Println("This kubelet has reported the stuck pod's address, so an unreported one was not tried.")
	} else {
		fmt.Println("The stuck pod's address is not reported.")
	}
	return nil
}

func (t *trial) forgeFromDeletedPod(ctx context.Context) error {
	if _, err := t.kubectl(ctx, "delete", "pod", stuckPod, "--namespace", tenant, "--force"); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, deletedPodTime)
	defer cancel()
	if t.awaitDenials(waiting, stuckPod) != nil {
		fmt.Println("This kubelet seems to have stopped the pod, so a call from a deleted one was not tried.")
	}
	return t.checkNoNameWasTold(ctx)
}

// reports returns every answer that the forgers have had, one a line, after the pod's name.
func (t *trial) reports(ctx context.Context) (string, error) {
	return t.kubectl(ctx, "logs", serverPod, "--namespace", tenant)
}

// awaitDenials waits until each of the pods has been denied a few more times.
func (t *trial) awaitDenials(ctx context.Context, pods ...string) error {
	before, err := t.reports(ctx)
	if err != nil {
		return err
	}
	return await(ctx, func() error {
		all, err := t.reports(ctx)
		if err != nil {
			return err
		}
		since := strings.TrimPrefix(all, before)
		for _, pod := range pods {
			denial := regexp.MustCompile(`(?m)^` + pod + ` .*"allowed":false.*\[step-unresolved\]`)
			if count := len(denial.FindAllString(since, -1)); count < denialsNeeded {
				return fmt.Errorf("pod %s got %d denials. The pods reported:\n%s", pod, count, text.Cut(since, 2000))
			}
		}
		fmt.Println("Denied again and again:", strings.Join(pods, ", "))
		return nil
	})
}

func (t *trial) checkNoNameWasTold(ctx context.Context) error {
	all, err := t.reports(ctx)
	if err != nil {
		return err
	}
	for line := range strings.Lines(all) {
		if strings.Contains(line, secretName) {
			return fmt.Errorf("a pod was told a tool's name: %s", line)
		}
	}
	fmt.Printf("None of the %d answers so far names a tool.\n", strings.Count(all, "\n"))
	return nil
}
