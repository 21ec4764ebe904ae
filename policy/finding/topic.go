// Topics are how two rules name the same mistake, so that one finding can supersede the other.

package finding

import (
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// PlaceTopic is a mistake in one field. It is the topic of a finding that names none.
func PlaceTopic(place toolhive.Place) string {
	return Key("place", string(place.Object.Kind), place.Object.Name, place.Path.String())
}

// UnlistedTopic is a backend whose tools are not known.
func UnlistedTopic(b *surface.Backend) string { return Key("unlisted", b.Name) }

// NamesakeTopic is two backends with one name.
func NamesakeTopic(b *surface.Backend) string { return Key("namesake", b.Name) }

// AbsentTopic is a workload that the vMCP expects, and that is not in its group.
func AbsentTopic(workload string) string { return Key("absent", workload) }
