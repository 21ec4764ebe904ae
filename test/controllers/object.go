package controllers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// An object is one of the controllers' own, whose Go types we do not import.
type object struct {
	t      *testing.T
	client client.Client
	// created is the object as it was at first.
	created *unstructured.Unstructured
}

// create stores a manifest.
func create(t *testing.T, c *cluster.Cluster, manifest string) object {
	t.Helper()
	o := object{t, c.Client, &unstructured.Unstructured{}}
	expect.NoError(t, yaml.Unmarshal([]byte(manifest), o.created))
	expect.NoError(t, c.Client.Create(t.Context(), o.created))
	return o
}

// Patch merges YAML into the object.
func (o object) Patch(patch string) {
	o.t.Helper()
	expect.NoError(o.t, o.client.Patch(o.t.Context(), o.created.DeepCopy(), o.mergePatch(patch)))
}

func (o object) patchStatus(patch string) {
	o.t.Helper()
	expect.NoError(o.t, o.client.Status().Patch(o.t.Context(), o.created.DeepCopy(), o.mergePatch(patch)))
}

func (o object) mergePatch(text string) client.Patch {
	o.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	expect.NoError(o.t, err)
	return client.RawPatch(types.MergePatchType, patch)
}

// read decodes the object as it is now.
func read[T any](o object) (decoded T) {
	o.t.Helper()
	current := o.created.DeepCopy()
	expect.NoError(o.t, o.client.Get(o.t.Context(), client.ObjectKeyFromObject(current), current))
	text, err := current.MarshalJSON()
	expect.NoError(o.t, err)
	expect.NoError(o.t, json.Unmarshal(text, &decoded))
	return decoded
}

// Shipped returns a file of config/, which users copy.
func Shipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cluster.Root(), "config", name))
	expect.NoError(t, err)
	return string(text)
}
