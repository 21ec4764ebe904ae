package manifest

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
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
	// hasTemplates stands for what would make or patch ToolHive objects, and is none itself.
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
	// hasRemotes stands for what deploys a chart or another repository, with no sign of ToolHive.
	hasRemotes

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
	case o.Group() == toolhive.Group, isToolHiveKind(o.Kind()) && !isForeignGroup(o.Group()):
		return hasObjects
	case o.Kind() == "CustomResourceDefinition":
		return when(o.In("spec").Text("group") == toolhive.Group, hasCRDs)
	case policiesIn(o) != nil:
		return hasPolicies | hasVariables
	case isStandalone(o, false):
		return hasStandalone
	}
	c := when(installsIn(o) != nil, hasInstalls) | when(embedsObject(o) || valuesNameGroup(o), hasTemplates)
	c |= when(c == 0 && o.Kind() == "HelmRelease", hasRemotes)
	return c | when(deployer.Is(o), hasDeployers) | when(deployer.IsVariableSource(o), hasVariables)
}

// kustomizationContent says what a kustomization holds by itself, apart from what it includes.
func kustomizationContent(k *kustomize.Kustomization) content {
	c := when(installsOfKustomization(k) != nil, hasInstalls) | when(patchesObjects(k.PatchedKinds()), hasTemplates)
	for _, generator := range k.ConfigMapGenerator {
		c |= when(holdsPolicies(k.ConfigMapData(generator)), hasPolicies)
	}
	for _, chart := range k.HelmCharts {
		c |= when(hasObjectIn(chart.ValuesInline), hasTemplates)
	}
	return c
}

func patchesObjects(kinds []string) bool { return slices.ContainsFunc(kinds, isToolHiveKind) }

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

// isForeignGroup tells the group of another program, which may have a kind MCPServer too, from a slip in ToolHive's.
func isForeignGroup(group string) bool {
	return strings.Contains(group, ".") && !strings.Contains(group, "toolhive") && !text.Near(group, toolhive.Group, 2)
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
	byGroup := o.Text("name") != "" && o.Text("groupRef") != "" && o.Fields["incomingAuth"] != nil && o.Fields["outgoingAuth"] != nil
	return byGroup || static && settings || given && (static || settings)
}
