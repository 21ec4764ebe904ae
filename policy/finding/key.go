package finding

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Names can be long and findings many, so a key does not hold a long name whole.
const (
	maxKeyPart = 256
	// maxHashed is how much of a longer part tells it from others of its length.
	maxHashed = 4096
)

// Key joins the parts of a Finding.Key or of a topic. It need be unique only within one rule.
func Key(parts ...string) string {
	short := make([]string, len(parts))
	for i, part := range parts {
		short[i] = part
		if len(part) > maxKeyPart {
			var head [maxHashed]byte
			copy(head[:], part)
			short[i] = fmt.Sprintf("%d:%x", len(part), sha256.Sum256(head[:]))
		}
	}
	return strings.Join(short, "\x00")
}

const sharedPrefix = "shared\x00"

// SharedKey is Key for a fault that more than one rule can report. An edit that
// turns one rule's finding into the other's then brings no new fault.
func SharedKey(parts ...string) string { return sharedPrefix + Key(parts...) }

// IsShared reports whether a key was made by SharedKey.
func IsShared(key string) bool { return strings.HasPrefix(key, sharedPrefix) }

// FieldOf names a place without its list positions, for a Finding.Key.
func FieldOf(place toolhive.Place) string {
	parts := []string{place.Object.String()}
	for _, segment := range place.Path.Segments() {
		parts = append(parts, segment.Key)
	}
	return Key(parts...)
}

// UnresolvedKey identifies a step that resolves to nothing, whether or not its tool may be on its way.
func UnresolvedKey(composite *surface.Composite, call *surface.Call) string {
	return SharedKey("unresolved", composite.Identity, call.Tool)
}
