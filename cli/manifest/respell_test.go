package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

func TestHowAFileIsSpeltChangesNothing(t *testing.T) {
	for _, r := range repositories(t) {
		want := describe(r.read(t, asWritten))
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, 0))
			var written []string
			got := describe(r.read(t, func(file txtar.File) []byte {
				text := respell(t, random, file)
				written = append(written, "-- "+file.Name+" --\n"+text)
				return []byte(text)
			}))
			if got != want {
				t.Fatalf("%s, seed %d: got:\n%s\nwant:\n%s\nfrom:\n%s", r.path, seed, got, want, strings.Join(written, ""))
			}
		}
	}
}

// respell leaves alone what is no YAML, and a comment that Argo CD obeys.
func respell(t *testing.T, random *rand.Rand, file txtar.File) string {
	contents := yamlfile.Parse(yamlfile.File{}, file.Data)
	if filepath.Ext(file.Name) != ".yaml" || len(contents.Faults) > 0 || strings.Contains(string(file.Data), "+argocd:") {
		return string(file.Data)
	}
	var documents []string
	for _, m := range contents.Mappings {
		var value any
		expect.NoError(t, json.Unmarshal(m.JSON, &value))
		s := speller{Rand: random, anchors: map[string]string{}, isJSON: random.IntN(4) == 0}
		documents = append(documents, s.value(value, "", s.isJSON)+"\n")
	}
	return strings.Join(documents, "---\n")
}

// A speller writes one document in a random mix of YAML's styles, or as JSON.
type speller struct {
	*rand.Rand
	isJSON bool
	// anchors are the names given to strings so far.
	anchors map[string]string
}

func (s speller) value(value any, indent string, flow bool) string {
	flow = flow || s.IntN(5) == 0
	var items []string
	brackets := "[]"
	switch value := value.(type) {
	case string:
		return s.anchored(value)
	case []any:
		for _, item := range value {
			dash := "- "
			if flow {
				dash = ""
			}
			items = append(items, dash+s.value(item, indent+"  ", flow))
		}
	case map[string]any:
		brackets = "{}"
		keys := slices.Sorted(maps.Keys(value))
		s.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		for _, key := range keys {
			items = append(items, s.text(key)+": "+s.value(value[key], indent+"  ", flow))
		}
	default:
		return fmt.Sprint(value)
	}
	if flow || len(items) == 0 {
		return brackets[:1] + strings.Join(items, ", ") + brackets[1:]
	}
	comments := []string{"", "", "", " # kind: VirtualMCPServer metadata: {}", "\n# apiVersion: toolhive.stacklok.dev/v1beta1", " # ${NAME} cedarv1 toolhive-operator"}
	var block strings.Builder
	for _, item := range items {
		block.WriteString(comments[s.IntN(len(comments))] + "\n" + indent + item)
	}
	return block.String()
}

func (s speller) anchored(value string) string {
	name, known := s.anchors[value]
	switch {
	case s.isJSON || s.IntN(3) == 0:
		return s.text(value)
	case known:
		return "*" + name + " "
	default:
		s.anchors[value] = fmt.Sprint("a", len(s.anchors))
		return "&" + s.anchors[value] + " " + s.text(value)
	}
}

var plainText = regexp.MustCompile(`^[A-Za-z][\w./-]{5,}$`)

func (s speller) text(value string) string {
	switch style := s.IntN(3); {
	case style == 0 && !s.isJSON && plainText.MatchString(value):
		return value
	case style == 1 && !s.isJSON && !strings.Contains(value, "\n"):
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	var quoted strings.Builder
	for _, c := range value {
		if c < ' ' || c == '"' || c == '\\' || s.IntN(4) == 0 {
			fmt.Fprintf(&quoted, `\u%04x`, c)
		} else {
			quoted.WriteRune(c)
		}
	}
	return `"` + quoted.String() + `"`
}
