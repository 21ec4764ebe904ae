package crd_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

func readCRD(t *testing.T, dir string, r toolhive.Resource) crd.CRD {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, r.Group+"_"+r.Plural+".yaml"))
	if err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	installed, err := crd.Decode(data)
	if err != nil || installed.Kind != r.Kind || installed.Version != "v1beta1" {
		t.Fatalf("got %+v, %v", installed, err)
	}
	return installed
}

// compare walks the parts that both trees describe, which may be recursive.
func compare(t *testing.T, path string, modelled, installed *crd.Fields, seen map[*crd.Fields]bool) {
	if modelled == nil || installed == nil || seen[modelled] {
		return
	}
	seen[modelled] = true
	ours, theirs := slices.Sorted(maps.Keys(modelled.Keys)), slices.Sorted(maps.Keys(installed.Keys))
	if !installed.Open && !slices.Equal(ours, theirs) {
		t.Errorf("%s: fields.txt has %v, the CRD has %v", path, ours, theirs)
	}
	compare(t, path+".*", modelled.Each, installed.Each, seen)
	for key, child := range modelled.Keys {
		compare(t, path+"."+key, child, installed.Keys[key], seen)
	}
}

func TestTheModelledFieldsAreThoseOfTheCRDs(t *testing.T) {
	dirs := []string{"../../test/crds"}
	if dir := os.Getenv("TOOLHIVE_CRDS"); dir != "" {
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		for _, r := range toolhive.Resources {
			if r.Kind.ShapesTools() {
				installed := readCRD(t, dir, r).Fields
				compare(t, string(r.Kind), crd.ModelledFields(r.Kind), installed, map[*crd.Fields]bool{})
				if r.Kind == toolhive.KindVMCP && (!installed.Knows(toolhive.VisibilityPath) || installed.Knows(toolhive.ConfigPath.Child("agregation"))) {
					t.Errorf("%s: spec.config is not judged by its keys", dir)
				}
			}
		}
	}
}
