package pin

import (
	"fmt"
	"slices"
	"sync"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/snapshot"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// IsPinned reports whether a judged vMCP has pins.
func IsPinned(j *judge.Judgement) bool {
	_, pinned := j.Config.VMCP.Annotations[toolhive.PinsAnnotation]
	return pinned
}

// Compare returns how the tools of a pinned vMCP differ from its pins. A pin is only a digest, so
// the definition that it stands for is looked for in a snapshot, which may be nil.
func Compare(j *judge.Judgement, saved *snapshot.Snapshot) report.PinDiff {
	diff := report.PinDiff{Server: report.Server{Namespace: j.View.Name, Name: j.Config.Root.Name, Variant: j.View.Variant.Name}}
	pins, err := tooldiff.ParsePins(j.Config.VMCP.Annotations[toolhive.PinsAnnotation])
	if err != nil {
		diff.Doubt = "its pins " + err.Error()
		diff.CanPin = true
		return diff
	}
	diff.Doubt = doubtOf(j)
	diff.CanPin = diff.Doubt == ""
	isPinned := map[tooldiff.Digest]bool{}
	unmatched := map[string][]tooldiff.Digest{}
	for _, pin := range pins.Tools {
		isPinned[pin.Digest] = true
		unmatched[pin.Label] = append(unmatched[pin.Label], pin.Digest)
	}
	earlier := sync.OnceValue(func() map[tooldiff.Digest]tooldiff.Tool { return earlierTools(j, saved) })
	tools := tooldiff.Tools(j.Surface)
	for i, digest := range tooldiff.Digests(tools) {
		label := tooldiff.LabelOf(tools[i].Name)
		// Long names can share a label. Pins and tools are in the same order, so they pair up.
		var pinned tooldiff.Digest
		if left := unmatched[label]; len(left) > 0 {
			at := max(slices.Index(left, digest), 0)
			pinned = left[at]
			unmatched[label] = slices.Delete(left, at, at+1)
		}
		if isPinned[digest] {
			continue
		}
		changed := report.UnpinnedTool{Now: tools[i], HadPin: pinned != ""}
		if was, found := earlier()[pinned]; found {
			changed.Changes = tooldiff.Compare([]tooldiff.Tool{was}, tools[i:i+1])
		}
		diff.Tools = append(diff.Tools, changed)
	}
	for _, pin := range pins.Tools {
		// The tools of a backend that could not be listed have not gone.
		if diff.Doubt == "" && slices.Contains(unmatched[pin.Label], pin.Digest) {
			diff.Gone = append(diff.Gone, pin.Label)
		}
	}
	return diff
}

// doubtOf returns a clause that says why the vMCP's tools are not certain, or "".
func doubtOf(j *judge.Judgement) string {
	for _, b := range j.Backends {
		if j.Matters(b) && !b.Catalog.Known() {
			return fmt.Sprintf("the tools of backend %s are unknown, as %s", text.Quote(b.Name), b.Catalog.Reason)
		}
	}
	if err := requireCertainTools(j); err != nil {
		return err.Error()
	}
	return ""
}

// earlierTools returns, by digest, what the vMCP would serve from each list that a snapshot has of its backends.
// An entry need not be of the present image, since a digest that matches a pin proves it right.
func earlierTools(j *judge.Judgement, saved *snapshot.Snapshot) map[tooldiff.Digest]tooldiff.Tool {
	if saved == nil {
		return nil
	}
	versions := make([][]catalog.Catalog, len(j.Backends))
	most := 0
	for i, b := range j.Backends {
		versions[i] = saved.Versions(b.Backend)
		most = max(most, len(versions[i]))
	}
	earlier := map[tooldiff.Digest]tooldiff.Tool{}
	for turn := range most {
		catalogs := make([]catalog.Catalog, len(j.Backends))
		for i, b := range j.Backends {
			catalogs[i] = *b.Catalog
			if turn < len(versions[i]) {
				catalogs[i] = versions[i][turn].Under(b.ToolConfig.AtProxy())
			}
		}
		tools := tooldiff.Tools(surface.Build(j.Config, catalogs, true))
		for i, digest := range tooldiff.Digests(tools) {
			earlier[digest] = tools[i]
		}
	}
	return earlier
}
