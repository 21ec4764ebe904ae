package resolve

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// Older returns the same configuration under the older reading of its release. It has no
// backend that e lacks.
func (e *Config) Older() *Config {
	batch := NewBatch(e.Namespace)
	batch.read = release.Release.Older
	older := batch.of(e.Objects[0])
	older.Composites = e.Composites // A review may have changed their identities.
	return older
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
