package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"
)

// Read returns the cases of a file: one a line if it is named *.jsonl, and
// otherwise one for each vMCP among its manifests.
func Read(path string) ([]*Case, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(path) == ".jsonl" {
		return readLines(path, text)
	}
	objects, err := ParseManifests(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return split(objects), nil
}

func readLines(path string, text []byte) ([]*Case, error) {
	var cases []*Case
	for line := range bytes.Lines(text) {
		c := &Case{}
		if err := json.Unmarshal(line, c); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(cases)+1, err)
		}
		if !slices.ContainsFunc(c.Objects, isServer) {
			return nil, fmt.Errorf("%s:%d: no VirtualMCPServer among its objects", path, len(cases)+1)
		}
		if c.Runtime != nil {
			for _, caller := range c.Runtime.Callers {
				c.Claims = append(c.Claims, caller.Claims)
			}
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// ParseManifests decodes a stream of YAML documents.
func ParseManifests(text string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// split gives each vMCP the objects of its namespace, and those that have none.
func split(objects []*unstructured.Unstructured) []*Case {
	var cases []*Case
	for _, server := range objects {
		if !isServer(server) {
			continue
		}
		c := &Case{Name: cmp.Or(server.GetNamespace(), "default") + "/" + server.GetName()}
		for _, object := range objects {
			near := object.GetNamespace() == "" || object.GetNamespace() == server.GetNamespace()
			if near && !isServer(object) {
				c.Objects = append(c.Objects, object)
			}
		}
		c.Objects = append(c.Objects, server)
		cases = append(cases, c)
	}
	return cases
}

// WriteManifests writes a case's objects as a YAML file that Read takes.
func (c *Case) WriteManifests(path string) error {
	var text bytes.Buffer
	for _, object := range c.Objects {
		document, err := sigsyaml.Marshal(object)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "---\n%s", document)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text.Bytes(), 0o644))
}

// Append adds a case to a JSONL file, and creates it if need be.
func Append(path string, c *Case) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(c); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = text.WriteTo(file)
	return errors.Join(err, file.Close())
}
