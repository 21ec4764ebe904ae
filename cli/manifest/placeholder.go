package manifest

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxBlanks bounds how often one object is decoded again.
const maxBlanks = 100

var (
	// secretReference matches what argocd-vault-plugin and vals replace with a secret.
	secretReference = regexp.MustCompile(`<path:[^<>"]+#[^<>"]+>|\bref\+[a-z0-9]+://[^\s"]+`)
	// lookalike captures what envsubst, sed, Kustomize's vars and the like replace.
	// It matches without capturing an escaped dollar sign, and a Go template, whose variables are its own.
	lookalike = regexp.MustCompile(`(` + strings.Join(lookalikeForms, "|") + `)|\{\{.*?\}\}|\$\$`)
)

const capitals = `[A-Z][A-Z0-9_]*[A-Z0-9]`

var lookalikeForms = []string{
	`\$[A-Z_][A-Z0-9_]+\b`,
	`\$\([A-Za-z_]\w*\)`,
	`\$\{\{ *(?:env|vars|secrets|inputs)\.[\w.-]+ *\}\}`,
	`__[A-Z][A-Z0-9_]*?[A-Z0-9]__`,
	`<[A-Za-z][\w-]+>`,
	`#\{\w+\}#?`,
	`@+` + capitals + `@+`,
	`%+[A-Z]` + capitals + `%+`, // Two characters would be a URL's escape.
	`\{\{ *(?:` + capitals + `|\.Values\.[\w.]+) *\}\}`,
}

// Placeholders returns the parts of s that are surely filled in on the way to the
// cluster: Flux variables, references to secrets, and the start of a value that SOPS encrypted.
func Placeholders(s string) []string {
	found := append(deployer.Variables(s), secretReference.FindAllString(s, -1)...)
	if strings.Contains(s, yamlfile.SOPSPrefix) {
		found = append(found, yamlfile.SOPSPrefix)
	}
	return found
}

// Lookalikes returns the parts of s, such as $NAME and __NAME__, that may be placeholders and may be plain text.
func Lookalikes(s string) []string {
	var found []string
	for _, match := range lookalike.FindAllStringSubmatch(s, -1) {
		if match[1] != "" {
			found = append(found, match[1])
		}
	}
	return found
}

// AllPlaceholders returns both kinds. Use it for a name or a number, in which neither can be plain text.
func AllPlaceholders(s string) []string { return append(Placeholders(s), Lookalikes(s)...) }

// HasPlaceholders reports whether there is one of either kind anywhere in the document.
func (d *Document) HasPlaceholders() bool { return d.hasPlaceholders }

// Spec returns the JSON of the spec that Object has, which is null at each blank.
func (d *Document) Spec() jsontext.Value { return yamlfile.ValueAt(d.blanked, toolhive.SpecPath) }

// SpecWith is Spec with a value in one blank.
func (d *Document) SpecWith(blank *toolhive.Path, value string) jsontext.Value {
	filled, _ := replace(d.blanked, blank.Segments(), value) // Decoding has replaced it once already.
	return yamlfile.ValueAt(filled, toolhive.SpecPath)
}

// WithSpec returns a copy of Object that has another spec.
func (d *Document) WithSpec(spec []byte) toolhive.Object {
	edited := toolhive.WithSpec(d.Object, spec)
	if server, ok := edited.(*toolhive.VirtualMCPServer); ok {
		server.Standalone = d.Standalone
	}
	return edited
}

// decodeAroundPlaceholders leaves out each placeholder that stands for a number,
// a boolean or a list, so that the rest of the object is still checked.
func (d *Document) decodeAroundPlaceholders() (toolhive.Object, error) {
	d.blanked = d.json
	for {
		obj, err := toolhive.Decode(d.blanked)
		if err != nil || obj.Manifest().Malformed == nil || len(d.Blanks) == maxBlanks {
			return obj, err
		}
		path := obj.Manifest().Malformed.Path
		if value := yamlfile.ValueAt(d.blanked, path); value.Kind() != '"' || AllPlaceholders(string(value)) == nil {
			return obj, nil
		}
		d.Blanks = append(d.Blanks, path)
		d.blanked, err = replace(d.blanked, path.Segments(), "null")
		if err != nil {
			return nil, err
		}
	}
}

// replace returns data with other JSON at a path that it has.
func replace(data jsontext.Value, path []toolhive.Segment, value string) (jsontext.Value, error) {
	if len(path) == 0 {
		return jsontext.Value(value), nil
	}
	step := path[0]
	inner, err := replace(yamlfile.ValueAt(data, (*toolhive.Path)(nil).Then(step)), path[1:], value)
	if err != nil {
		return nil, err
	}
	if step.Index < 0 {
		fields := yamlfile.FieldsOf(data)
		fields[step.Key] = inner
		return json.Marshal(fields, jsonutil.Lenient, json.Deterministic(true))
	}
	var items []jsontext.Value
	if err := json.Unmarshal(data, &items, jsonutil.Lenient); err != nil {
		return nil, err
	}
	items[step.Index] = inner
	return json.Marshal(items, jsonutil.Lenient)
}
