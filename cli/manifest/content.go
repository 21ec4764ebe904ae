package manifest

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A content is the set of things that an object is, or that a file or a directory holds.
type content uint16

const (
	// hasObjects stands for ToolHive's objects, also with a slip in the group or the kind.
	hasObjects content = 1 << iota
	// hasCRDs stands for ToolHive's own CRDs.
	hasCRDs
	// hasInstalls stands for what installs ToolHive's operator.
	hasInstalls
	// hasPolicies stands for ConfigMaps with Cedar policies.
	hasPolicies
	// hasTemplates stands for other programs' objects that would make ToolHive objects.
	hasTemplates
	// deploysWanted stands for deployers that lead to something wanted.
	deploysWanted
	// hasDeployers stands for Flux Kustomizations and Argo CD Applications, wherever they lead.
	hasDeployers
	// hasVariables stands for ConfigMaps and Secrets, from which Flux takes variables.
	hasVariables
	// hasStandalone stands for a configuration of the vmcp command.
	hasStandalone
	// hasCiphertext is set if even the kind of what it holds is encrypted.
	hasCiphertext

	// wanted is what makes a kustomization worth building.
	wanted = hasObjects | hasCRDs | hasInstalls | hasPolicies | hasTemplates | deploysWanted
	// inherited is what a directory holds if any of its entries does.
	inherited = wanted | hasDeployers
)

func (c content) has(other content) bool { return c&other != 0 }

// contentOf says what a parsed object is. How it was spelt makes no difference.
func contentOf(o yamlfile.Object) content {
	switch {
	case strings.HasPrefix(o.Kind(), yamlfile.SOPSPrefix):
		return hasCiphertext
	case o.Group() == toolhive.Group, isToolHiveKind(o.Kind()):
		return hasObjects
	case o.Kind() == "CustomResourceDefinition":
		return when(o.In("spec").Text("group") == toolhive.Group, hasCRDs)
	case policiesIn(o) != nil:
		return hasPolicies | hasVariables
	case isStandalone(o, false):
		return hasStandalone
	}
	return when(deployer.Is(o), hasDeployers) |
		when(deployer.IsVariableSource(o), hasVariables) |
		when(installsIn(o) != nil, hasInstalls) |
		when(embedsObject(o), hasTemplates)
}

// contentOfFaults guesses what the documents that do not parse would hold.
func contentOfFaults(contents yamlfile.Contents) content {
	return when(slices.ContainsFunc(contents.Faults, func(f *yamlfile.Fault) bool { return wouldDefineObject(f.Text) }), hasObjects)
}

// contentIn says what a whole file holds.
func contentIn(contents yamlfile.Contents) content {
	c := contentOfFaults(contents)
	for _, m := range contents.Mappings {
		c |= contentOf(m.Object)
	}
	return c
}

func when(condition bool, c content) content {
	if condition {
		return c
	}
	return 0
}

func isToolHiveKind(kind string) bool {
	_, known := toolhive.ResourceOf(toolhive.Group, toolhive.Kind(kind))
	return known
}

// policiesIn returns the data of a ConfigMap that holds Cedar policies, or nil.
func policiesIn(o yamlfile.Object) map[string]string {
	if !o.Is("v1", string(toolhive.KindConfigMap)) || o.Name() == "" {
		return nil
	}
	var data map[string]string
	if json.Unmarshal(o.Fields["data"], &data, jsonutil.Lenient) != nil || !holdsPolicies(data) {
		return nil
	}
	return data
}

// holdsPolicies does not parse the values, since a fault in one is a finding.
func holdsPolicies(data map[string]string) bool {
	for key, value := range data {
		isPolicy := key == toolhive.DefaultAuthzKey || strings.Contains(value, toolhive.CedarV1)
		if isPolicy && !strings.HasPrefix(value, yamlfile.SOPSPrefix) {
			return true
		}
	}
	return false
}

// isStandalone reports whether an object is a configuration of the vmcp command. One that
// the user did not give by name needs more signs, since a chart's values can look alike.
func isStandalone(o yamlfile.Object, given bool) bool {
	if o.Fields["apiVersion"] != nil || o.Fields["kind"] != nil {
		return false
	}
	var backends []yamlfile.Fields
	_ = json.Unmarshal(o.Fields["backends"], &backends, jsonutil.Lenient)
	static := len(backends) > 0 && backends[0]["url"] != nil
	keys := []string{"aggregation", "compositeTools", "groupRef", "incomingAuth", "outgoingAuth"}
	settings := slices.ContainsFunc(keys, func(key string) bool { return o.Fields[key] != nil })
	return static && settings || given && (static || settings)
}
