package kustomize

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func load(t *testing.T, files map[string]string) *Kustomization {
	dir := t.TempDir()
	for name, text := range files {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return Load(tree.New(dir, nil).At("."))
}

func TestAnObjectIsTracedToItsBaseAndItsPatch(t *testing.T) {
	k := load(t, map[string]string{
		"kustomization.yaml": "resources: [base.yaml]\npatches: [{path: patch.yaml}]",
		"base.yaml":          "{apiVersion: v1, kind: Thing, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Thing, metadata: {name: ab}}",
		"patch.yaml":         "{apiVersion: v1, kind: Thing, metadata: {name: ab}, size: 2}",
	})
	built, err := Build(k.With(Overlay{NamePrefix: "my-"}), Options{})
	expect.NoError(t, err)
	object := built.Objects[1]
	sources := object.Sources()
	if object.Name() != "my-ab" || len(sources) != 2 || sources[0].Index != 1 || sources[1].File.Name != "patch.yaml" {
		t.Errorf("got %s from %+v", object.JSON, sources)
	}
}

func TestNoFieldFetches(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the build made a request") }))
	defer server.Close()
	for _, field := range []string{
		"resources: [" + server.URL + "]",
		"patches: [{path: '" + server.URL + "'}]",
		"configMapGenerator: [{name: a, files: ['a=" + server.URL + "']}]",
	} {
		_, err := Build(load(t, map[string]string{"kustomization.yaml": field}), Options{})
		if err == nil {
			t.Fatalf("%s was built", field)
		}
		expect.Contains(t, err.Error(), "fetches and runs nothing")
	}
}
