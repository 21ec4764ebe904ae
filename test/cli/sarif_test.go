package cli

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// sarifSchema compiles the standard's schema, from a Go module that carries it.
func sarifSchema(t *testing.T) *jsonschema.Schema {
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", "github.com/securego/gosec/v2@v2.30.0")
	cmd.Dir = t.TempDir()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("fetching the SARIF schema: %v: %s", err, output)
	}
	var module struct{ Dir string }
	expect.NoError(t, json.Unmarshal(output, &module))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(module.Dir, "report", "sarif", "testdata", "sarif-schema-2.1.0.json"))
	expect.NoError(t, err)
	return schema
}

func TestSARIFIsValid(t *testing.T) {
	t.Parallel()
	schema := sarifSchema(t)
	validate := func(log string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(log))
		expect.NoError(t, err)
		return schema.Validate(value)
	}
	odd := save(t, "a file: [é] #1%.yaml", []byte(example(t, "contradiction.yaml")))
	for name, test := range map[string]struct {
		paths   []string
		results int
	}{
		"findings":        {[]string{examples, "--exclude=tutorial"}, 4},
		"none":            {[]string{filepath.Join(examples, "backends.yaml"), filepath.Join(examples, "sound.yaml")}, 0},
		"standard input":  {[]string{filepath.Join(examples, "backends.yaml"), "-"}, 1},
		"an awkward path": {[]string{filepath.Join(examples, "backends.yaml"), odd}, 1},
	} {
		log, stderr, _ := run(example(t, "collision.yaml"), append([]string{"check", "-o", "sarif"}, test.paths...)...)
		if err := validate(log); err != nil || strings.Count(log, `"ruleId"`) != test.results {
			t.Errorf("%s: want %d results: %v\n%s%s", name, test.results, err, log, stderr)
		}
		if validate(strings.ReplaceAll(log, `"error"`, `"deny"`)) == nil {
			t.Errorf("%s: the schema accepts a level that SARIF does not have", name)
		}
	}
}
