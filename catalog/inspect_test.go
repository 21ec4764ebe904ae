package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

func randomSchema(r *rand.Rand, depth int) string {
	keys := []string{"type", "items", "properties", "required", "enum", "anyOf", "minimum", "exclusiveMinimum", "maxLength", "description", "additionalProperties", "$defs", "default", "x-own"}
	values := []string{`"string"`, `"int"`, `["string","null"]`, `["a","a"]`, `[]`, `true`, `null`, `3`, `-1`, `1.5`, `{}`}
	if depth > 0 {
		inner := randomSchema(r, depth-1)
		values = append(values, inner, `[`+inner+`]`, `{"a":`+inner+`}`)
	}
	return fmt.Sprintf(`{%q:%s}`, keys[r.IntN(len(keys))], values[r.IntN(len(values))])
}

func TestInvalidSchemaAgreesWithTheMetaschema(t *testing.T) {
	metaschema := jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		schema := `{"type":"object","properties":{"p":` + randomSchema(r, 2) + `}}`
		doc, _ := jsonschema.UnmarshalJSON(strings.NewReader(schema))
		want := metaschema.Validate(doc) != nil
		if got := catalog.Inspect([]byte(schema), nil).All.Has(catalog.InvalidSchema); got != want {
			t.Errorf("%s: invalid = %v, want %v", schema, got, want)
		}
	}
}

func TestAnUndecodableTwinCountsInAnyOrder(t *testing.T) {
	sound, odd := `{"name":"a","inputSchema":{"type":"object"}}`, `{"name":"a","inputSchema":{"required":true}}`
	for _, list := range []string{sound + "," + odd, odd + "," + sound} {
		if tool := parse(t, "["+list+"]").Tools[0]; !tool.Flaws.All.Has(catalog.Undecodable) || tool.Raw != odd {
			t.Errorf("%s: kept %+v", list, tool)
		}
	}
}

func TestGitHubsToolsHaveNoFlaws(t *testing.T) {
	data, err := os.ReadFile(os.Getenv("GITHUB_CATALOG"))
	if err != nil {
		t.Skip("set GITHUB_CATALOG to a file that holds the tools/list result of GitHub's MCP server")
	}
	var result struct {
		Tools jsontext.Value `json:"tools"`
	}
	if err := json.Unmarshal(data, &result); err != nil {
		t.Fatal(err)
	}
	for _, tool := range parse(t, string(result.Tools)).Tools {
		if tool.Flaws.All != 0 {
			t.Errorf("%s has flaws %b", tool.Name, tool.Flaws.All)
		}
	}
}
