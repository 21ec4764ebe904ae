package settings

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// keys are those of the file. Users store it, so no key may go or change its meaning.
var keys = []string{"snapshot", "guardrails", "toolhiveVersion", "rules", "exclude", "backends", "audiences"}

// decode reads YAML 1.2, in which the level "off" is a word and not a Boolean.
func (f *File) decode(data []byte) error {
	if err := yamlfile.CheckSize(f.String(), data); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil
		case errors.Is(err, io.EOF):
			return f.eachEntry(root, "the file", "snapshot: tools.snapshot.json", f.decodeKey)
		case err != nil:
			// The reader of manifests knows more of the usual causes.
			if explained := yamlfile.Parse(yamlfile.File{Name: f.String()}, data).Err(); explained != nil {
				return explained
			}
			return yamlfile.ErrorIn(f.Path, err)
		case isNull(document.Content[0]):
		case root != nil:
			return f.errorAt(document.Content[0], "the settings must be one YAML document, and this is a second")
		default:
			root = document.Content[0]
		}
	}
}

// decodeKey takes a key with no value for one that is absent, as when all its entries are commented out.
func (f *File) decodeKey(key value, n *yaml.Node) (err error) {
	if !slices.Contains(keys, key.text) {
		if nearest, _ := text.Nearest(key.text, slices.Values(keys)); nearest != "" {
			return yamlfile.Errorf(key.at, "unknown key %s; did you mean %s?", text.Quote(key.text), nearest)
		}
		return yamlfile.Errorf(key.at, "unknown key %s; the keys are %s", text.Quote(key.text), strings.Join(keys, ", "))
	}
	if isNull(n) {
		return nil
	}
	switch key.text {
	case "snapshot":
		f.snapshot, err = f.scalar(n, "snapshot must be the path of one file")
	case "guardrails":
		f.guardrails, err = f.scalar(n, "guardrails must be the path of one file")
	case "toolhiveVersion":
		err = f.decodeRelease(n)
	case "rules":
		err = f.eachEntry(n, "rules", "unverified: deny", f.decodeRule)
	case "exclude":
		err = f.decodeExclude(n)
	case "backends":
		err = f.eachEntry(n, "backends", "files: http://localhost:8080/mcp", f.decodeBackend)
	case "audiences":
		err = f.eachEntry(n, "audiences", "on-call: {sub: ada, groups: [sre]}", f.decodeAudience)
	}
	return err
}

func (f *File) decodeRelease(n *yaml.Node) error {
	version, err := f.scalar(n, "toolhiveVersion must be one version, such as "+release.LastRun)
	if err != nil {
		return err
	}
	f.Release, err = release.Parse(version.text, "as "+Name+" says")
	if err != nil {
		return f.errorAt(n, "%v", err)
	}
	return nil
}

func (f *File) decodeRule(id value, n *yaml.Node) error {
	if !slices.Contains([]string{"deny", "warn", "off"}, n.Value) {
		return yamlfile.Errorf(id.at, "the level of %s must be deny, warn or off", text.Quote(id.text))
	}
	if err := f.Levels.Set(id.text + "=" + n.Value); err != nil {
		return yamlfile.Errorf(id.at, "%v", err)
	}
	return nil
}

func (f *File) decodeExclude(n *yaml.Node) error {
	const form = "exclude must be a list of patterns, such as [attic/*]"
	if n.Kind != yaml.SequenceNode {
		return f.errorAt(n, form)
	}
	for _, item := range n.Content {
		pattern, err := f.scalar(resolved(item), form)
		if err != nil {
			return err
		}
		if _, err := filepath.Match(pattern.text, ""); err != nil {
			return f.errorAt(item, "cannot exclude %s: %v", text.Quote(pattern.text), err)
		}
		f.Exclude = append(f.Exclude, pattern.text)
	}
	return nil
}

// decodeBackend never quotes the source, which may hold a token.
func (f *File) decodeBackend(name value, n *yaml.Node) error {
	scheme, _, _ := strings.Cut(strings.ToLower(n.Value), ":")
	if !slices.Contains([]string{"http", "https", "stdio", "file"}, scheme) || name.text == "" || strings.Contains(name.text, "=") {
		return yamlfile.Errorf(name.at, "backend %s must be a name with a URL, stdio:COMMAND or file:PATH, and no space after that colon", text.Quote(name.text))
	}
	f.backends = append(f.backends, backend{name.text, value{n.Value, f.position(n)}})
	return nil
}

// decodeAudience gives claims with no subject the audience's name for one, since every token has a subject.
func (f *File) decodeAudience(name value, n *yaml.Node) error {
	claims := authz.Claims{"sub": name.text}
	if n.Kind != yaml.MappingNode || n.Decode(&claims) != nil {
		return yamlfile.Errorf(name.at, "audience %s must be a mapping of claims, each named once, such as {sub: ada, groups: [sre]}", text.Quote(name.text))
	}
	data, err := json.Marshal(claims)
	if err != nil {
		return yamlfile.Errorf(name.at, "audience %s has a claim that JSON cannot hold", text.Quote(name.text))
	}
	claims, err = authz.ParseClaims(string(data))
	if err != nil {
		return yamlfile.Errorf(name.at, "audience %s: %v", text.Quote(name.text), err)
	}
	f.Audiences = append(f.Audiences, authz.Audience{Name: name.text, Claims: claims})
	return nil
}

// eachEntry visits a mapping in the order of its keys, with aliases and merges resolved.
func (f *File) eachEntry(n *yaml.Node, what, example string, visit func(key value, n *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode {
		return f.errorAt(n, "%s must be a mapping, such as {%s}", what, example)
	}
	places := map[string]yamlfile.Position{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if _, seen := places[key.Value]; seen {
			return f.errorAt(key, "%s has the key %s twice", what, text.Quote(key.Value))
		}
		places[key.Value] = f.position(key)
	}
	var entries map[string]yaml.Node
	if n.Decode(&entries) != nil {
		return f.errorAt(n, "%s must be a mapping, such as {%s}", what, example)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[key]
		at, isOwn := places[key]
		if !isOwn {
			at = f.position(&entry)
		}
		if err := visit(value{key, at}, resolved(&entry)); err != nil {
			return err
		}
	}
	return nil
}

// scalar returns a text that is not empty, or else the problem as an error.
func (f *File) scalar(n *yaml.Node, problem string) (value, error) {
	if n.Kind != yaml.ScalarNode || isNull(n) || n.Value == "" {
		return value{}, f.errorAt(n, "%s", problem)
	}
	return value{n.Value, f.position(n)}, nil
}

func (f *File) position(n *yaml.Node) yamlfile.Position {
	return yamlfile.Position{File: f.String(), Line: n.Line, Column: n.Column}
}

func (f *File) errorAt(n *yaml.Node, format string, args ...any) error {
	return yamlfile.Errorf(f.position(n), format, args...)
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Tag == "!!null" }
