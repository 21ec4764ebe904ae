package manifest

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

const (
	sopsPrefix = "ENC[AES256_GCM,"
	// maxBlanks bounds how often one object is decoded again.
	maxBlanks = 100
)

// variable matches Flux's ${NAME} and ${NAME:=default}, and the escape $${NAME}.
var variable = regexp.MustCompile(`\$?\$\{[A-Za-z_][^{}"]*\}`)

// Placeholders returns the parts of s that are filled in on the way to the
// cluster: Flux variables, and the start of a value that SOPS encrypted.
func Placeholders(s string) []string {
	var found []string
	for _, match := range variable.FindAllString(s, -1) {
		if match[1] != '$' {
			found = append(found, match)
		}
	}
	if strings.Contains(s, sopsPrefix) {
		found = append(found, sopsPrefix)
	}
	return found
}

// HasPlaceholders reports whether there is one anywhere in the document.
func (d *Document) HasPlaceholders() bool { return d.hasPlaceholders }

// Value returns the JSON of a field as it was written, or nil.
func (d *Document) Value(p *toolhive.Path) jsontext.Value { return valueAt(d.json, p) }

// decodeAroundPlaceholders leaves out each placeholder that stands for a number,
// a boolean or a list, so that the rest of the object is still checked.
func (d *Document) decodeAroundPlaceholders() (toolhive.Object, error) {
	data := d.json
	for {
		obj, err := toolhive.Decode(data)
		if err != nil || obj.Manifest().Malformed == nil || len(d.Blanks) == maxBlanks {
			return obj, err
		}
		path := obj.Manifest().Malformed.Path
		if value := valueAt(data, path); value.Kind() != '"' || Placeholders(string(value)) == nil {
			return obj, nil
		}
		d.Blanks = append(d.Blanks, path)
		data, err = blank(data, path.Segments())
		if err != nil {
			return nil, err
		}
	}
}

// blank returns data with null at a path that it has.
func blank(data jsontext.Value, path []toolhive.Segment) (jsontext.Value, error) {
	if len(path) == 0 {
		return jsontext.Value("null"), nil
	}
	step := path[0]
	inner, err := blank(valueAt(data, (*toolhive.Path)(nil).Then(step)), path[1:])
	if err != nil {
		return nil, err
	}
	if step.Index < 0 {
		h := headOf(data)
		h[step.Key] = inner
		return json.Marshal(h, jsonutil.Lenient, json.Deterministic(true))
	}
	var items []jsontext.Value
	if err := json.Unmarshal(data, &items, jsonutil.Lenient); err != nil {
		return nil, err
	}
	items[step.Index] = inner
	return json.Marshal(items, jsonutil.Lenient)
}
