// Stored digests rest on this file and on secrets.go. A change to what either returns
// makes users' entries stale, so it needs a new format version that keeps the old meaning.

package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/secret"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// withoutBearing are the fields of a workload's spec that cannot change its tools. Every
// other field counts, even one that we do not know. A path has no list positions.
var withoutBearing = []string{
	"image", "toolConfigRef", // An entry has these under keys of their own.
	"groupRef", "replicas", "backendReplicas", "resources", "sessionAffinity", "sessionStorage",
	"proxyPort", "mcpPort", "port", "targetPort", "proxyReadTimeout", "maxRequestBodySize", "trustProxyHeaders",
	"audit", "telemetry", "telemetryConfigRef", "rateLimiting",
	"resourceOverrides.proxyService", "resourceOverrides.proxyDeployment.labels",
	"resourceOverrides.proxyDeployment.annotations", "resourceOverrides.proxyDeployment.imagePullSecrets",
	"podTemplateSpec.spec.affinity", "podTemplateSpec.spec.nodeSelector", "podTemplateSpec.spec.tolerations",
	"podTemplateSpec.spec.topologySpreadConstraints", "podTemplateSpec.spec.priorityClassName",
	"podTemplateSpec.spec.imagePullSecrets", "podTemplateSpec.spec.containers.resources",
}

// crdDefaults are the texts that the API server fills in, by path. Its other defaults are false or 0.
var crdDefaults = map[string]string{
	"proxyMode":                       "streamable-http",
	"authServerRef.kind":              "MCPExternalAuthConfig",
	"authzConfig.type":                "configMap",
	"authzConfig.configMap.key":       "authz.json",
	"authzConfig.inline.entitiesJson": "[]",
	"permissionProfile.type":          "builtin",
}

var defaultTransports = map[toolhive.Kind]string{toolhive.KindMCPServer: "stdio", toolhive.KindRemoteProxy: "streamable-http"}

// settingsOf returns the one spelling of all in a workload's spec that could change its tools.
func settingsOf(kind toolhive.Kind, spec []byte) string {
	var fields map[string]any
	_ = json.Unmarshal(spec, &fields, jsonutil.Lenient) // The workload was decoded from it.
	if fields["transport"] == defaultTransports[kind] {
		delete(fields, "transport")
	}
	// A short secret could be guessed from a digest, so none may go into one.
	data, _ := json.Marshal(secret.Blank("", relevant("", fields)), jsonutil.Lenient, json.Deterministic(true))
	return string(data)
}

// relevant returns a value without the fields that have no bearing or are at their defaults.
func relevant(path string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, inner := range value {
			innerPath := strings.TrimPrefix(path+"."+key, ".")
			inner = relevant(innerPath, inner)
			if !slices.Contains(withoutBearing, innerPath) && !isDefault(innerPath, inner) {
				kept[key] = inner
			}
		}
		return kept
	case []any:
		for i, item := range value {
			value[i] = relevant(path, item)
		}
		if path == "env" || strings.HasSuffix(path, ".env") {
			slices.SortStableFunc(value, func(a, b any) int { return cmp.Compare(nameOf(a), nameOf(b)) })
		}
	}
	return value
}

// isDefault reports whether to leave a field out means the same. The API server
// and the operator both write such fields into a stored object.
func isDefault(path string, value any) bool {
	// A pod template is stored as it was written, and there false is not the same as nothing.
	inTemplate := strings.HasPrefix(path, "podTemplateSpec.")
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	case string:
		return value == "" || value == crdDefaults[path]
	case bool:
		return !value && !inTemplate
	case float64:
		return value == 0 && !inTemplate
	default:
		return true
	}
}

// nameOf returns the name of an item such as an environment variable, or "".
func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
