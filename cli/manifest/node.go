package manifest

import (
	"path/filepath"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

// A node is a file or a directory in the graph.
type node struct {
	*tree.Entry
	// err says why it cannot be read.
	err   error
	holds content
	// isTemplate is set for a file of which another program makes the manifests.
	isTemplate bool

	// kustomization is set for a directory that has one.
	kustomization *kustomize.Kustomization
	// includes are the resources and components of a kustomization, or the entries
	// of a plain directory that is deployed.
	includes, includedBy []*node
	// listed is set if a kustomization names it, even as a patch.
	listed bool
	// expanded is set once a plain directory includes its entries.
	expanded bool

	// deployers are those that a file holds, as they are written.
	deployers []*deployer.Deployer
	// templated are those that it would make, or that do not parse.
	templated []*deployer.Deployer
	// deploys are the directories that a file's deployers point at.
	deploys, deployedBy []*node

	// leftOut is a clause that says why it is not deployed, if the repository says so.
	leftOut string
	// switchedOff is set if it is left out, or if something that is left out leads to it.
	switchedOff bool
	// read is set once the loader has read it.
	read bool
}

// mark records what a node holds, on it and on all that lead to it.
func (n *node) mark(c content) {
	if n.holds&c == c {
		return
	}
	n.holds |= c
	for _, parent := range n.includedBy {
		parent.mark(c & inherited)
	}
	for _, file := range n.deployedBy {
		file.mark(when(c.has(wanted), deploysWanted))
	}
}

func (n *node) include(child *node) {
	n.includes = append(n.includes, child)
	child.includedBy = append(child.includedBy, n)
	n.mark(child.holds & inherited)
}

func (n *node) deploy(dir *node) {
	n.deploys = append(n.deploys, dir)
	dir.deployedBy = append(dir.deployedBy, n)
	n.mark(when(dir.holds.has(wanted), deploysWanted))
}

// leaveOut marks a node, and all that it leads to, as not deployed. Whatever else deploys them still reads them.
func (n *node) leaveOut(reason string) {
	n.leftOut = reason
	for _, other := range tree.Reachable(n, func(n *node) []*node { return slices.Concat(n.includes, n.deploys) }) {
		other.switchedOff = true
	}
}

// bearsOnObjects reports whether it holds ToolHive's objects, or what would make or change them.
func (n *node) bearsOnObjects() bool { return n.holds.has(hasObjects | hasTemplates) }

// below returns n and all that it includes.
func (n *node) below() []*node { return tree.Reachable(n, func(n *node) []*node { return n.includes }) }

// above returns n and all that include it.
func (n *node) above() []*node {
	return tree.Reachable(n, func(n *node) []*node { return n.includedBy })
}

// leadingHere returns n and all that include or deploy it.
func (n *node) leadingHere() []*node {
	return tree.Reachable(n, func(n *node) []*node { return slices.Concat(n.includedBy, n.deployedBy) })
}

// isDeployed reports whether a deployer points at n, or at something that includes it.
func (n *node) isDeployed() bool {
	return slices.ContainsFunc(n.above(), func(n *node) bool { return len(n.deployedBy) > 0 })
}

// isChart reports whether a directory is a Helm chart, whose templates are not YAML yet.
func (n *node) isChart() bool {
	return n.IsDir() && n.kustomization == nil && n.Child(chartFile).Info != nil
}

// manifests returns the YAML files and the kustomizations below a plain directory that is deployed.
func (n *node) manifests() []*node {
	found := tree.Reachable(n, func(n *node) []*node {
		if n.kustomization != nil {
			return nil
		}
		return n.includes
	})
	return slices.DeleteFunc(found, func(n *node) bool {
		return n.kustomization == nil && (n.IsDir() || filepath.Ext(n.RealPath) == ".json")
	})
}
