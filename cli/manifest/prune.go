package manifest

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// A pruning says how much of each kustomization a build leaves out.
type pruning int

const (
	// keepWanted leaves out all that cannot become a ToolHive object, or lead to one.
	// That is much faster, and no fault in some other program's files can stop it.
	keepWanted pruning = iota
	// keepLocal leaves out only what would have to be fetched or run.
	keepLocal
	keepAll
)

// prune returns a copy of a directory's kustomization, without what the build leaves out.
func (b *build) prune(dir *node, original *types.Kustomization) *types.Kustomization {
	k := *original
	if b.pruning == keepAll {
		return &k
	}
	skip := func(what string) { b.skipped = append(b.skipped, dir.shown()+" was built without "+what) }
	k.Resources = without(k.Resources, func(entry string) bool {
		if remote.MatchString(entry) {
			skip("the remote " + text.Quote(entry))
			return true
		}
		// What cannot be read may be anything, so it stays for Kustomize to report.
		n := b.child(dir, entry)
		unreadable := n.err != nil && !errors.Is(n.err, errTooLarge)
		return b.pruning == keepWanted && !n.holds.has(wanted) && !unreadable
	})
	k.Generators = without(k.Generators, func(entry string) bool {
		if isInline(entry) || remote.MatchString(entry) || b.child(dir, entry).isDir() {
			return false
		}
		config, _ := b.textOf(b.child(dir, entry))
		if containsAny(config, "apiVersion: builtin") {
			return false
		}
		skip("the plugin " + text.Quote(entry))
		return true
	})
	for _, chart := range k.HelmCharts {
		if rankOfChart(chart.Name) == notToolHive {
			skip("the Helm chart " + text.Quote(chart.Name))
		}
	}
	k.HelmCharts = nil
	if b.pruning == keepWanted {
		b.pruneSettings(dir, &k)
	}
	return &k
}

// pruneSettings leaves out the generators and patches of objects that are left out.
func (b *build) pruneSettings(dir *node, k *types.Kustomization) {
	k.ConfigMapGenerator = b.policyGenerators(dir, k)
	k.SecretGenerator = nil
	isUnwanted := func(path, inline string) bool {
		patch := []byte(inline)
		if path != "" {
			var err error
			patch, err = b.textOf(b.child(dir, path))
			if err != nil {
				return false
			}
		}
		return !contentOf(patch).has(inherited) && !containsAny(patch, "toolhive")
	}
	// A patch with a target may match nothing. One without must find its object.
	k.Patches = without(k.Patches, func(p types.Patch) bool { return p.Target == nil && isUnwanted(p.Path, p.Patch) })
	k.PatchesStrategicMerge = without(k.PatchesStrategicMerge, func(p types.PatchStrategicMerge) bool { //nolint:staticcheck // Repositories still have it.
		if isInline(string(p)) {
			return isUnwanted("", string(p))
		}
		return isUnwanted(string(p), "")
	})
}

func without[T any](items []T, leaveOut func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), leaveOut)
}
