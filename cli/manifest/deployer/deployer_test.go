package deployer

import (
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func parse(t *testing.T, text string) yamlfile.Object {
	contents := yamlfile.Parse(yamlfile.File{}, []byte(text))
	expect.NoError(t, contents.Err())
	return contents.Mappings[0].Object
}

func deployers(t *testing.T, group, kind, spec string) []*Deployer {
	return In(tree.New(t.TempDir(), nil).At("file.yaml"), parse(t, "{apiVersion: "+group+"/v1, kind: "+kind+", spec: "+spec+"}"))
}

func TestAFieldThatNoTableHasIsNotFollowed(t *testing.T) {
	for _, test := range []struct{ group, kind, spec, want string }{
		{fluxGroup, "Kustomization", "{interval: 1m, new: null, postBuild: {substitute: {a: b}}}", ""},
		{fluxGroup, "Kustomization", "{patchesJson6902: [{}], postBuild: {new: 1}}", "patchesJson6902 postBuild.new"},
		{argoGroup, "Application", "{new: 1, sources: [{plugin: {}, kustomize: {version: v5, commonAnnotationsEnvsubst: true}}]}", "kustomize.commonAnnotationsEnvsubst plugin new"},
		{argoGroup, "ApplicationSet", "{generators: [{clusters: {template: {}}}], template: {spec: {}}}", "generators.clusters.template"},
	} {
		if got := deployers(t, test.group, test.kind, test.spec)[0].Unfollowed; !slices.Equal(got, strings.Fields(test.want)) {
			t.Errorf("%s: got %q, want %q", test.spec, got, test.want)
		}
	}
}

func TestASetThatGeneratesTooMuchIsNotFollowed(t *testing.T) {
	list := "{list: {elements: [" + strings.Repeat("{a: b},", 1000) + "]}}"
	got := deployers(t, argoGroup, "ApplicationSet", "{template: {}, generators: [{matrix: {generators: ["+strings.Repeat(list+",", 4)+"]}}]}")
	if len(got) != 1 || got[0].Vague == "" {
		t.Errorf("got %d deployers", len(got))
	}
}

func TestSubstitution(t *testing.T) {
	const written = "${A} ${B} ${B:=default} $${A}"
	sources := map[string][]Values{"one": {{"A": new("a")}}, "two": {{"A": new("a")}, {"A": new("other")}}}
	for _, test := range []struct{ postBuild, want, undefined string }{
		{"{}", written, ""},
		{"{substituteStrategy: Always}", "${A} ${B} default $${A}", "${A} ${B}"},
		{"{substituteFrom: [{name: one}]}", "a ${B} default $${A}", "${B}"},
		{"{substituteFrom: [{name: one}, {name: absent}]}", "a ${B} ${B:=default} $${A}", ""},
		{"{substituteFrom: [{name: two}]}", written, ""},
		{"{substituteFrom: [{name: two}], substitute: {A: own}}", "own ${B} ${B:=default} $${A}", ""},
	} {
		d := deployers(t, fluxGroup, "Kustomization", "{postBuild: "+test.postBuild+"}")[0]
		got, undefined, err := d.Substitution(func(ref Ref) []Values { return sources[ref.Name] }).Apply(parse(t, "value: '"+written+"'"))
		expect.NoError(t, err)
		if got.Text("value") != test.want || strings.Join(undefined, " ") != test.undefined {
			t.Errorf("%s: got %s, with %q undefined", test.postBuild, got.JSON, undefined)
		}
	}
}
