package crd_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

const smallCRDs = "../../test/crds"

// eachCRD visits our small CRDs, and ToolHive's own if TOOLHIVE_CRDS names them.
// Of the small ones it leaves out what is generated from a type that stands for several of ToolHive's.
func eachCRD(t *testing.T, visit func(installed crd.CRD)) {
	t.Helper()
	for _, dir := range []string{smallCRDs, os.Getenv("TOOLHIVE_CRDS")} {
		for _, r := range toolhive.Resources {
			if dir == "" || r.Group != toolhive.Group || dir == smallCRDs && !r.Kind.ShapesTools() {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, r.Group+"_"+r.Plural+".yaml"))
			expect.NoError(t, err)
			data, err := yaml.YAMLToJSON(text)
			expect.NoError(t, err)
			installed, err := crd.Decode(data)
			if err != nil || installed.Kind != r.Kind || installed.Version != "v1beta1" {
				t.Fatalf("got %+v, %v", installed, err)
			}
			if dir == smallCRDs {
				delete(installed.Fields.Keys, "authServerConfig")
			}
			visit(installed)
		}
	}
}

// A pair is one value as the table and a CRD describe it.
type pair struct {
	path              string
	listed, installed *crd.Fields
	// within are the parts of the fields that contain it.
	within []*crd.Part
}

// walk visits each value that both describe. They may be recursive.
func (p pair) walk(seen map[*crd.Fields]bool, visit func(pair)) {
	if p.listed == nil || p.installed == nil || seen[p.installed] {
		return
	}
	seen[p.installed] = true
	visit(p)
	within := append(slices.Clone(p.within), p.listed.Mark.NotChecked)
	pair{p.path + ".*", p.listed.Each, p.installed.Each, within}.walk(seen, visit)
	for key, listed := range p.listed.Keys {
		pair{p.path + "." + key, listed, p.installed.Keys[key], within}.walk(seen, visit)
	}
}

func eachPair(t *testing.T, visit func(toolhive.Kind, pair)) {
	t.Helper()
	eachCRD(t, func(installed crd.CRD) {
		root := pair{path: string(installed.Kind), listed: crd.ModelledFields(installed.Kind), installed: installed.Fields}
		if root.listed == nil {
			t.Fatalf("fields.txt lacks %s", installed.Kind)
		}
		root.walk(map[*crd.Fields]bool{}, func(p pair) { visit(installed.Kind, p) })
	})
}

func TestTheTableHasEveryFieldOfTheCRDs(t *testing.T) {
	eachPair(t, func(kind toolhive.Kind, p pair) {
		if p.listed.Keys == nil && p.listed.Each == nil {
			// Only of a server's own settings may one mark stand for a whole section.
			isSection := p.installed.Keys != nil || p.installed.Each != nil
			isServer := kind.IsWorkload() || kind == toolhive.KindEmbeddingServer
			if isSection && p.listed.Mark.Since == "" && (p.listed.Mark.Checked || !isServer) {
				t.Errorf("fields.txt lacks the fields of %s", p.path)
			}
			return
		}
		for key := range p.installed.Keys {
			if p.listed.Keys[key] == nil {
				t.Errorf("fields.txt lacks %s.%s", p.path, key)
			}
		}
		if p.installed.Each != nil && p.listed.Each == nil {
			t.Errorf("fields.txt lacks the * of %s", p.path)
		}
	})
}

func TestTheCRDsHaveEveryFieldOfTheTable(t *testing.T) {
	eachPair(t, func(_ toolhive.Kind, p pair) {
		if p.installed.Open || p.installed.Keys == nil {
			return
		}
		for key, listed := range p.listed.Keys {
			if _, exists := p.installed.Keys[key]; !exists && listed.Mark.Since == "" {
				t.Errorf("the CRD lacks %s.%s", p.path, key)
			}
		}
	})
}

// A file has no defaults, and the stored object has them all.
func TestNoDefaultAddsAPart(t *testing.T) {
	eachPair(t, func(kind toolhive.Kind, p pair) {
		part := p.listed.Mark.NotChecked
		isEmpty := slices.Contains([]string{"", "false", "0", `""`}, string(p.installed.Default))
		// A vMCP's reference to an EmbeddingServer has that kind's one part already.
		if part != nil && !isEmpty && !slices.Contains(p.within, part) && kind != toolhive.KindEmbeddingServer {
			t.Errorf("%s defaults to %s, and no field around it belongs to %s", p.path, p.installed.Default, part.ID)
		}
	})
}

func TestKeysUnderConfigAreJudged(t *testing.T) {
	eachCRD(t, func(installed crd.CRD) {
		fields := installed.Fields
		if installed.Kind == toolhive.KindVMCP && (!fields.Knows(toolhive.VisibilityPath) || fields.Knows(toolhive.ConfigPath.Child("agregation"))) {
			t.Error("spec.config is not judged by its keys")
		}
	})
}

func TestBears(t *testing.T) {
	for path, want := range map[*toolhive.Path]bool{
		toolhive.ConfigPath.Child("metadata").Child("owner"):          false,
		toolhive.ConfigPath.Child("backends").At(0).Child("metadata"): false,
		toolhive.ConfigPath.Child("backends").At(0).Child("url"):      true,
		toolhive.PodTemplatePath.Child("spec"):                        true,
		toolhive.SpecPath.Child("unheardOf"):                          true,
	} {
		if got := crd.Bears(toolhive.KindVMCP, path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}

func TestTheREADMEListsTheParts(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	expect.NoError(t, err)
	var list strings.Builder
	for _, part := range crd.Parts() {
		list.WriteString("- " + part.Sentence + "\n")
	}
	if !strings.Contains(string(readme), ":\n\n"+list.String()+"\n") {
		t.Errorf("the README must have exactly this list:\n%s", &list)
	}
}
