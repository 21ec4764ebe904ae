package resolve

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// Leaning returns the same configuration under another reading of its release. Each of its
// backends is also a backend under release.Newer, so no further listing is needed.
func (e *Config) Leaning(leaning release.Leaning) *Config {
	batch := NewBatch(e.Namespace)
	batch.leaning = leaning
	other := batch.of(e.Objects[0])
	other.Composites = e.Composites // A review may have changed their identities.
	return other
}

// releaseOf returns the ToolHive that a vMCP runs on, by the best evidence. V may be nil.
func releaseOf(n *store.Namespace, v *toolhive.VirtualMCPServer) release.Release {
	if v == nil {
		return cmp.Or(n.Releases.Given, n.Releases.Detected)
	}
	own := release.OfImage(v.Image(), "by the image in its podTemplateSpec")
	return cmp.Or(n.Releases.Given, own, runningRelease(n, v), n.Releases.Detected)
}

func runningRelease(n *store.Namespace, v *toolhive.VirtualMCPServer) release.Release {
	deployment := deploymentOf(n, v)
	if deployment == nil {
		return release.Release{}
	}
	return release.OfImage(deployment.VMCPImage(), "by the image of its Deployment")
}
