package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
)

const operatorMetrics = "127.0.0.1:9080"

// errStuck means that the operator cannot decode some object, and so sees no
// further change to any of its kind.
var errStuck = errors.New("the operator's watch fails")

// failedWatch matches the reports of client-go that it cannot decode an object:
// first in the watch, and then in each new list.
var failedWatch = regexp.MustCompile(`(unable to decode an event from the watch stream|failed to list \*v1beta1\.).*`)

// startOperator returns once the vMCP controller has started.
func (l *Lab) startOperator(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, filepath.Join(l.opts.ToolHive, "thv-operator"),
		"--metrics-bind-address", operatorMetrics, "--health-probe-bind-address", "0")
	cmd.Env = append([]string{"KUBECONFIG=" + l.Cluster.Kubeconfig, "HOME=" + os.TempDir(), "POD_NAMESPACE=default"}, quietEnv...)
	if l.opts.Release != "" {
		cmd.Env = append(cmd.Env, "VMCP_IMAGE=registry.example.com/toolhive/vmcp:"+l.opts.Release)
	}
	var err error
	if l.operator, err = startProcess(cmd); err != nil {
		return err
	}
	started := regexp.MustCompile(`Starting workers.*virtualmcpserver`)
	return poll(ctx, "the operator to start", func() (bool, error) {
		if l.operator.exited() {
			return false, fmt.Errorf("the operator exited:\n%s", l.operator.log())
		}
		return started.MatchString(l.operator.log()), nil
	})
}

// Settle waits until reached holds for object, which it keeps up to date. It
// returns false once the operator has had its chances and has nothing left to do.
func (l *Lab) Settle(ctx context.Context, object *unstructured.Unstructured, reached func() (bool, error)) (bool, error) {
	// A reconcile may read a stale cache, so one that ends without the result
	// proves nothing. An edit of an annotation causes another.
	const chances = 3
	// Some failures make the operator rewrite a status for ever, so it never rests.
	const spinning = 10
	var (
		succeeded  bool
		nudges     int
		reconciles = -1
		controller = map[string]string{"controller": strings.ToLower(object.GetKind())}
	)
	err := poll(ctx, "the operator to settle "+object.GetName(), func() (bool, error) {
		if failedWatch.MatchString(l.operator.log()) {
			return false, errStuck
		}
		podsPending, err := l.startBackendPods(ctx, object.GetNamespace())
		if err != nil {
			return false, err
		}
		if err := l.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return false, err
		}
		if succeeded, err = reached(); succeeded || err != nil || podsPending {
			return succeeded, err
		}
		now, err := readActivity(ctx, operatorMetrics, controller)
		if err != nil {
			return false, err
		}
		if since := now.reconciles - reconciles; since == 0 || (now.busy > 0 && since < spinning) {
			return false, nil
		}
		if nudges > chances {
			succeeded, err = reached()
			return true, err
		}
		nudges++
		reconciles = now.reconciles
		return false, l.nudge(ctx, object)
	})
	return succeeded, err
}

func (l *Lab) nudge(ctx context.Context, object *unstructured.Unstructured) error {
	patch := fmt.Sprintf(`{"metadata":{"annotations":{"record.vmcp-guard.dev/nudge":%q}}}`, object.GetResourceVersion())
	return l.Cluster.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// remove deletes ToolHive's objects without waiting for the operator, which may be stuck.
func (l *Lab) remove(ctx context.Context, objects []*unstructured.Unstructured) error {
	noFinalizers := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	var errs []error
	for _, object := range objects {
		if object.GroupVersionKind().Group != cluster.Group {
			continue
		}
		errs = append(errs,
			client.IgnoreNotFound(l.Cluster.Client.Delete(ctx, object)),
			client.IgnoreNotFound(l.Cluster.Client.Patch(ctx, object, noFinalizers)))
	}
	return errors.Join(errs...)
}
