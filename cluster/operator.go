package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// An operator is a Deployment of ToolHive's operator. The zero value is some other Deployment.
type operator struct {
	release release.Release
	created time.Time
}

// operatorLabel is the label that ToolHive's chart gives the operator.
const operatorLabel = "app.kubernetes.io/name=toolhive-operator"

func (c clients) operators() source {
	deployments := c.dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments"))
	return sourceOf(deployments, selector{labels: operatorLabel})
}

func decodeOperator(obj runtime.Object) (operator, error) { return decodeAs(obj, operatorIn) }

// operatorIn reads the JSON of a Deployment.
func operatorIn(data []byte) (operator, error) {
	var deployment struct {
		Metadata struct {
			Created time.Time `json:"creationTimestamp"`
		} `json:"metadata"`
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Env []toolhive.EnvVar `json:"env"`
					} `json:"containers"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(data, &deployment, jsonutil.Lenient); err != nil {
		return operator{}, err
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == "VMCP_IMAGE" {
				return operator{release.OfImage(variable.Value, "by the operator's VMCP_IMAGE"), deployment.Metadata.Created}, nil
			}
		}
	}
	return operator{}, nil
}

// releaseOfOldest trusts the operator that was installed first, since any tenant
// can create a Deployment that looks like one.
func releaseOfOldest(operators []operator) release.Release {
	operators = slices.DeleteFunc(operators, func(o operator) bool { return o == operator{} })
	if len(operators) == 0 {
		return release.Release{}
	}
	return slices.MinFunc(operators, func(a, b operator) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.release.Version(), b.release.Version()))
	}).release
}

// detectRelease returns the operator's release, or the zero Release if that may not be read.
func (r *Reader) detectRelease(ctx context.Context) release.Release {
	var operators []operator
	_, err := r.operators().each(ctx, func(obj runtime.Object) error {
		o, err := decodeOperator(obj)
		operators = append(operators, o)
		return err
	})
	if err != nil {
		return release.Release{}
	}
	return releaseOfOldest(operators)
}

// followOperator keeps the Store's detected release current. The result is closed once that is first set.
func (w *Watcher) followOperator(ctx context.Context) <-chan struct{} {
	found := w.operatorsFound
	var detected release.Release
	found.onChange = func(_, _ operator) {
		var operators []operator
		found.each(func(_ cache.ObjectName, o operator) { operators = append(operators, o) })
		if current := releaseOfOldest(operators); current != detected {
			detected = current
			logr.FromContextOrDiscard(ctx).Info("Detected ToolHive's release", "release", detected.String())
			w.Store.DetectRelease(detected)
		}
	}
	w.running.Go(func() { found.run(ctx, "ToolHive's operator", w.operators()) })
	return found.synced
}
