package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

const everything = "testdata/everything.yaml"

func readEverything(t *testing.T) []map[string]any {
	t.Helper()
	data, err := os.ReadFile(everything)
	expect.NoError(t, err)
	var objects []map[string]any
	for document := range strings.SplitSeq(string(data), "\n---\n") {
		var object map[string]any
		expect.NoError(t, yaml.Unmarshal([]byte(document), &object))
		objects = append(objects, object)
	}
	return objects
}

// diffWithEverything compares the file with some objects, which it writes as JSON with sorted keys.
func diffWithEverything(t *testing.T, objects []map[string]any, args ...string) (stdout string, code int) {
	t.Helper()
	var documents []string
	for _, object := range objects {
		data, err := json.Marshal(object)
		expect.NoError(t, err)
		documents = append(documents, string(data))
	}
	stdout, stderr, code := run(strings.Join(documents, "\n---\n"), append([]string{"diff", everything, "-", "--toolhive-version", "v0.44.0"}, args...)...)
	return stdout + stderr, code
}

// eachMutation changes one field at or below a value at a time, calls try, and puts the field back.
func eachMutation(random *rand.Rand, path string, value any, set func(any), try func(what string)) {
	with := func(what string, other any) {
		set(other)
		try(path + " " + what)
		set(value)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := value[key]
			eachMutation(random, path+"."+key, inner, func(other any) { value[key] = other }, try)
			if random.IntN(2) == 0 {
				delete(value, key)
				try(path + "." + key + " is removed")
				value[key] = inner
			}
		}
		if random.IntN(3) == 0 {
			value["further"] = "x"
			try(path + " has a further key")
			delete(value, "further")
		}
	case []any:
		for i, item := range value {
			eachMutation(random, fmt.Sprintf("%s[%d]", path, i), item, func(other any) { value[i] = other }, try)
		}
		var further any = "further"
		if len(value) > 0 && reflect.TypeOf(value[0]).Kind() == reflect.Map {
			further = map[string]any{"name": "further"}
		}
		with("has a further item", append(slices.Clone(value), further))
	case string:
		with("is longer", value+[]string{"x", "2", "/y"}[random.IntN(3)])
	case bool:
		with("is flipped", !value)
	case float64:
		with("is larger", value+1)
	}
}

func TestNoChangeIsNeverSaidOfAChangedField(t *testing.T) {
	objects := readEverything(t)
	if stdout, code := diffWithEverything(t, objects); code != 0 || !strings.Contains(stdout, "No change") {
		t.Fatalf("another layout exits with %d:\n%s", code, stdout)
	}
	random := rand.New(rand.NewPCG(1, 2))
	tried := 0
	for _, object := range objects {
		eachMutation(random, fmt.Sprint(object["kind"], " spec"), object["spec"], nil, func(what string) {
			tried++
			stdout, code := diffWithEverything(t, objects, "-o", []string{"text", "markdown", "json"}[tried%3])
			if code != 1 || strings.Contains(stdout, "No change") {
				t.Errorf("%s, and diff exits with %d:\n%s", what, code, stdout)
			}
			if strings.Contains(stdout, "hunter2") {
				t.Errorf("%s, and diff prints a secret:\n%s", what, stdout)
			}
		})
	}
	if tried < 250 {
		t.Errorf("only %d mutations were tried", tried)
	}
}

// TestTheGuideToDiff runs the guide's command on the pull request that it describes.
func TestTheGuideToDiff(t *testing.T) {
	guide, err := os.ReadFile("../../docs/diff.md")
	expect.NoError(t, err)
	example := regexp.MustCompile("(?s)```console\n\\$ (.*?\n)(.*?)```").FindStringSubmatch(string(guide))
	if example == nil {
		t.Fatal("the guide has no example")
	}
	setUp, err := os.ReadFile("testdata/pull-request.txtar")
	expect.NoError(t, err)
	script := strings.Replace(string(setUp), "# The guide's command.\n", "exits 1 "+example[1], 1) + "-- shown.txt --\n" + example[2]
	p := params("")
	p.Dir = t.TempDir()
	p.UpdateScripts = false
	expect.NoError(t, os.WriteFile(filepath.Join(p.Dir, "guide.txtar"), []byte(script), 0o600))
	testscript.Run(t, p)
}
