package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// faultyServer returns a vMCP for the example backends, with a random choice of faults that have one right answer.
func faultyServer(random *rand.Rand) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	return fmt.Sprintf(`# A comment.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: main}
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config:
%s    compositeTools:
    - name: flow
      description: Reads.
      steps:
      - id: a
        tool: %s # Another.
        arguments: {path: /a}
`, pick(
		"",
		"    aggregation: {}\n",
		"    aggregation:\n",
		"    aggregation: {conflictResolution: prefix}\n",
		"    aggregation:\n      conflictResolution: prefix # Also.\n",
		"    aggregation:\n      tools:\n      - workload: files\n        filter: [read_file] # A third.\n",
		"    aggregation:\n      tools: [{workload: tickets}]\n",
		"    aggregation:\n      default_tool_visibility: deny\n      tools: [{workload: files}]\n",
	), pick("files_read_file", "files_raed_file", `"files_readFile"`, "'read_file'"))
}

// After --fix no finding is left, comments and the way of saving are kept, and a second run changes nothing.
func TestFixEndsFindingsAndThenRests(t *testing.T) {
	t.Parallel()
	encodings := []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := faultyServer(random)
		if random.IntN(5) == 0 {
			data, err := yaml.YAMLToJSON([]byte(text))
			expect.NoError(t, err)
			text = string(data) + "\n"
		}
		lineEnd := []string{"\n", "\r\n"}[random.IntN(2)]
		saving := encodings[random.IntN(len(encodings))]
		original, err := saving.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd))
		expect.NoError(t, err)
		path := save(t, "server.yaml", []byte(original))
		fix := func() string {
			stdout, stderr, code := run("", "check", filepath.Join(examples, "backends.yaml"), path, "--fix", "--fail-on", "warn", "--toolhive-version", "v0.44.0")
			if code != 0 {
				t.Errorf("seed %d:\n%s\n%s%s", seed, text, stdout, stderr)
			}
			data, err := os.ReadFile(path)
			expect.NoError(t, err)
			return string(data)
		}

		fixed := fix()
		decoded, err := saving.NewDecoder().String(fixed)
		expect.NoError(t, err)
		switch {
		case fixed[:3] != original[:3], strings.Count(decoded, "\n") != strings.Count(decoded, lineEnd), lineEnd == "\n" && strings.Contains(decoded, "\r"):
			t.Errorf("seed %d: the encoding or the line ends changed: %q", seed, fixed)
		case strings.Count(decoded, "# A") != strings.Count(text, "# A"):
			t.Errorf("seed %d: a comment is gone:\n%s", seed, decoded)
		case fix() != fixed:
			t.Errorf("seed %d: a second run changed the file", seed)
		}
	}
}

func TestAnAnnotationGoesIntoTheObjectsFile(t *testing.T) {
	t.Parallel()
	const header = "kind: ConfigMap\n---\napiVersion: toolhive.stacklok.dev/v1beta1\nkind: VirtualMCPServer\nmetadata:\n  name: main # Kept.\n"
	path := save(t, "server.yaml", []byte(header+"spec: {}\n"))
	for _, test := range []struct{ value, written string }{{"a\nb\n", "|\n      a\n      b"}, {"c\n", "|\n      c"}, {"d", "d"}} {
		set, err := manifest.Read([]string{path}, manifest.Options{Namespace: "default"})
		expect.NoError(t, err)
		changes := &manifest.Changes{}
		edit, err := manifest.Annotation(set.Namespaces[0].Shared[0], "example.com/key", test.value)
		expect.NoError(t, err)
		expect.NoError(t, changes.Apply(edit))
		expect.NoError(t, changes.Write(t.Context(), []string{path}))
		got, err := os.ReadFile(path)
		expect.NoError(t, err)
		if want := header + "  annotations:\n    example.com/key: " + test.written + "\nspec: {}\n"; string(got) != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
