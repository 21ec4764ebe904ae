package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const chart = "charts/vmcp-guard"

var timeoutFlag = "--timeout=" + patience.String()

func (t *trial) install(ctx context.Context) error {
	if err := t.installCRDs(ctx); err != nil {
		return err
	}
	t.atEnd("kubectl", "delete", "namespace", release, tenant, "--ignore-not-found")
	t.atEnd("helm", "uninstall", release, "--ignore-not-found")
	if _, err := t.kubectl(ctx, "create", "namespace", tenant); err != nil {
		return err
	}
	install := []string{
		"helm", "install", release, chart, "--create-namespace", "--wait", timeoutFlag,
		"--set", "image.repository=" + t.repository, "--set", "image.tag=" + t.tag,
	}
	return t.show(ctx, append(install, t.helmArgs...)...)
}

// installCRDs leaves alone a cluster that has any of ToolHive's CRDs.
func (t *trial) installCRDs(ctx context.Context) error {
	found, err := t.kubectl(ctx, "get", "customresourcedefinitions", "--output=name")
	if err != nil || strings.Contains(found, "."+cluster.Group) {
		return err
	}
	t.atEnd("kubectl", "delete", "--filename", cluster.CRDDir(), "--ignore-not-found")
	if _, err := t.kubectl(ctx, "create", "--filename", cluster.CRDDir()); err != nil {
		return err
	}
	_, err = t.kubectl(ctx, "wait", "--for=condition=Established", "--filename", cluster.CRDDir(), timeoutFlag)
	return err
}

func (t *trial) helmTest(ctx context.Context) error {
	return t.show(ctx, "helm", "test", release, "--logs", timeoutFlag)
}

// replicas returns the webhook's pods, with those that are stopping.
func (t *trial) replicas(ctx context.Context) ([]corev1.Pod, error) {
	selector, err := labels.Parse(replicaSelector)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = t.client.List(ctx, &pods, client.InNamespace(release), client.MatchingLabelsSelector{Selector: selector})
	if err == nil && len(pods.Items) == 0 {
		return nil, fmt.Errorf("namespace %s has no replica", release)
	}
	return pods.Items, err
}

func (t *trial) checkSpread(ctx context.Context) error {
	pods, err := t.replicas(ctx)
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, pod := range pods {
		fmt.Printf("%s is on %s\n", pod.Name, pod.Spec.NodeName)
		used[pod.Spec.NodeName] = true
	}
	if len(used) < min(len(pods), len(t.workers)) {
		return fmt.Errorf("%d replicas share %d of %d nodes", len(pods), len(used), len(t.workers))
	}
	return nil
}

// upgrade replaces every replica, and returns once the old ones are gone.
func (t *trial) upgrade(ctx context.Context) error {
	old, err := t.replicas(ctx)
	if err != nil {
		return err
	}
	err = t.command(ctx, "", "helm", "upgrade", release, chart, "--reuse-values", "--set", "maxAge=11s", "--wait", timeoutFlag).Err
	if err != nil {
		return err
	}
	return await(ctx, func() error {
		pods, err := t.replicas(ctx)
		for _, pod := range pods {
			if slices.ContainsFunc(old, func(o corev1.Pod) bool { return o.UID == pod.UID }) {
				return fmt.Errorf("the old replica %s is still there", pod.Name)
			}
		}
		return err
	})
}

// drain evicts only the webhook's pods, from the node of one of them.
func (t *trial) drain(ctx context.Context) error {
	if len(t.workers) < 2 {
		fmt.Println("Skipped: the replicas have no other node to go to.")
		return nil
	}
	pods, err := t.replicas(ctx)
	if err != nil {
		return err
	}
	node := pods[0].Spec.NodeName
	t.atEnd("kubectl", "uncordon", node)
	if err := t.show(ctx, "kubectl", "drain", node, "--pod-selector", replicaSelector, timeoutFlag); err != nil {
		return err
	}
	return t.show(ctx, "kubectl", "rollout", "status", "deployment/"+release, "--namespace", release, timeoutFlag)
}

func (t *trial) uninstall(ctx context.Context) error {
	if err := t.show(ctx, "helm", "uninstall", release, "--wait", timeoutFlag); err != nil {
		return err
	}
	left, err := t.kubectl(ctx, "get", "validatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,rolebindings,secrets,services,deployments",
		"--all-namespaces", "--selector", "app.kubernetes.io/name=vmcp-guard", "--output=name")
	if err != nil {
		return err
	}
	if left != "" {
		return fmt.Errorf("left behind:\n%s", left)
	}
	example, err := readReadmeExample()
	if err != nil {
		return err
	}
	return t.apply(ctx, example.manifest, "--dry-run=server").Err
}
