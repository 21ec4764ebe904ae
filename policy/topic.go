// Topics are how two rules name the same mistake: see Rule.Supersedes.

package policy

import (
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// placeTopic is a mistake in one field. It is the topic of a finding that names none.
func placeTopic(place toolhive.Place) string {
	return key("place", string(place.Object.Kind), place.Object.Name, place.Path.String())
}

// unlistedTopic is a backend whose tools are not known.
func unlistedTopic(b *surface.Backend) string { return key("unlisted", b.Name) }

// namesakeTopic is two backends with one name.
func namesakeTopic(b *surface.Backend) string { return key("namesake", b.Name) }
