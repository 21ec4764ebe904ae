package authz

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// MaxFileBytes bounds a ConfigMap's value. It leaves room for MaxBytes of policies in JSON's quoting.
const MaxFileBytes = 2 * MaxBytes

// parseFile reads the value of a ConfigMap, in YAML or JSON. Each of the vMCP's own
// claim names replaces the file's. The value may be anything that the namespace
// holds, so nothing of it is kept unless it calls itself a Cedar policy file.
func parseFile(content string, names toolhive.ClaimNames) *Set {
	sum := sha256.Sum256([]byte(content))
	if len(content) > MaxFileBytes {
		return &Set{OverLimit: fmt.Sprintf("%d KiB for a ConfigMap's value", MaxFileBytes>>10), fileSum: sum}
	}
	options, problem := decodeFile([]byte(content))
	if problem != "" {
		return &Set{Faults: []Fault{{Part: File, Problem: problem}}, fileSum: sum}
	}
	source := sourceOf(options)
	source.GroupClaimName = cmp.Or(names.GroupClaimName, source.GroupClaimName)
	source.RoleClaimName = cmp.Or(names.RoleClaimName, source.RoleClaimName)
	source.GroupEntityType = cmp.Or(names.GroupEntityType, source.GroupEntityType)
	set := Parse(source)
	set.fileSum = sum
	return set
}

// decodeFile uses encoding/json, as ToolHive does, which ignores the case of keys.
// A problem completes the sentence "The value ...", and never quotes it.
func decodeFile(content []byte) (options toolhive.CedarOptions, problem string) {
	data, err := yaml.YAMLToJSON(content)
	if err != nil {
		data = content
	}
	var header struct {
		Type string `json:"type"`
	}
	if json.Unmarshal(data, &header) != nil || header.Type != toolhive.CedarV1 {
		return options, "is not a YAML or JSON document of type " + toolhive.CedarV1
	}
	var file struct {
		Version string                `json:"version"`
		Cedar   toolhive.CedarOptions `json:"cedar"`
	}
	if json.Unmarshal(data, &file) != nil {
		return options, "has a field of the wrong type: version and entities_json are strings, and policies is a list of strings"
	}
	if file.Version == "" {
		return options, "has no version"
	}
	return file.Cedar, ""
}

func sourceOf(options toolhive.CedarOptions) Source {
	return Source{Texts: options.Policies, Entities: options.EntitiesJSON, ClaimNames: toolhive.ClaimNames{
		GroupClaimName: options.GroupClaimName, RoleClaimName: options.RoleClaimName, GroupEntityType: options.GroupEntityType,
	}}
}
