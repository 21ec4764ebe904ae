package snapshot

import (
	"crypto/sha256"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/secret"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// An Identity is what decides a backend's tools, whatever its name and namespace.
// It is the zero value for a backend with no image and no URL.
type Identity struct {
	Image string
	// spec is of all its settings, and version2 of those that format version 2 compared.
	spec, version2 digest
}

// A digest stands for some settings, without their secrets.
type digest struct {
	sum string
	// unfilled is set if the settings have a placeholder, so that the cluster has other ones.
	unfilled bool
}

func digestOf(settings string) digest {
	sum := sha256.Sum256([]byte(settings))
	return digest{fmt.Sprintf("%x", sum[:12]), manifest.Placeholders(settings) != nil}
}

// IdentityOf returns the identity of one of a configuration's backends.
func IdentityOf(config *resolve.Config, b *resolve.Backend) Identity {
	if b.Workload != nil {
		return IdentityOfWorkload(b.Workload)
	}
	static := config.VMCP.Spec.Config.Backends[b.Place.Path.Index]
	if static.URL == "" {
		return Identity{}
	}
	settings := fmt.Sprintf("%q %q", secret.BlankText(static.URL), static.Transport)
	return Identity{spec: digestOf(settings), version2: digestOfVersion2(static.URL, nil, nil)}
}

// IdentityOfWorkload is the same whether the workload comes from a file or from a cluster.
func IdentityOfWorkload(w toolhive.Workload) Identity {
	spec := &w.Body().Spec
	if spec.Image == "" && spec.RemoteURL == "" {
		return Identity{}
	}
	return Identity{
		Image:    spec.Image,
		spec:     digestOf(settingsOf(w.Manifest().Kind, w.Manifest().Spec())),
		version2: digestOfVersion2(spec.RemoteURL, spec.Args, spec.Env),
	}
}
