package manifest

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

// A variableIndex holds every definition of the ConfigMaps and Secrets from which Flux can take variables.
type variableIndex map[deployer.Ref][]variableSource

type variableSource struct {
	// node is the file that has it, or the kustomization that generates or patches it.
	node   *node
	values deployer.Values
}

func indexVariables(g *graph) variableIndex {
	index := variableIndex{}
	for _, n := range g.nodes {
		if n.kustomization != nil {
			index.addKustomization(n)
		} else if n.holds.has(hasVariables) {
			index.addFile(n.Entry, n)
		}
	}
	return index
}

func (index variableIndex) addFile(file *tree.Entry, partOf *node) {
	for _, m := range file.Contents().Mappings {
		if deployer.IsVariableSource(m.Object) {
			ref := deployer.Ref{Kind: m.Kind(), Name: m.Name()}
			index[ref] = append(index[ref], variableSource{partOf, deployer.ValuesIn(m.Object)})
		}
	}
}

func (index variableIndex) addKustomization(dir *node) {
	k := dir.kustomization
	for _, patch := range k.PatchFiles() {
		index.addFile(patch, dir)
	}
	for _, generator := range k.ConfigMapGenerator {
		values := deployer.Values{}
		for name, value := range k.ConfigMapData(generator) {
			values[name] = &value
		}
		ref := deployer.Ref{Kind: "ConfigMap", Name: generator.Name}
		index[ref] = append(index[ref], variableSource{dir, values})
	}
}

// definitions returns those that are deployed from a cluster's directory or,
// failing those, the ones that nothing deploys.
func (index variableIndex) definitions(ref deployer.Ref, cluster *tree.Entry) []deployer.Values {
	var inCluster, undeployed []deployer.Values
	for _, source := range index[ref] {
		if slices.ContainsFunc(source.node.leadingHere(), func(n *node) bool { return n.IsWithin(cluster) }) {
			inCluster = append(inCluster, source.values)
		} else if !source.node.isDeployed() {
			undeployed = append(undeployed, source.values)
		}
	}
	if len(inCluster) > 0 {
		return inCluster
	}
	return undeployed
}
