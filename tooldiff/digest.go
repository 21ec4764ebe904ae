package tooldiff

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// DigestVersion names the way in which Digests works. Digests are stored in users'
// manifests, so store this beside them, and never change what a version computes.
const DigestVersion = "v1"

// digestBytes is how much of the SHA-256 sum a digest keeps.
const digestBytes = 16

// A Digest identifies one tool's definition in 22 characters of URL-safe base64.
type Digest string

// Digests returns the digest of each tool, in order. A digest covers the name, the four
// hints, the description and both schemas, and ignores all that Compare ignores.
// It leaves out the backend, which is no part of a definition, and the title,
// which snapshots do not keep.
func Digests(tools []Tool) []Digest {
	digests := make([]Digest, len(tools))
	for i := range tools {
		digests[i] = digest(&tools[i])
	}
	return digests
}

func digest(tool *Tool) Digest {
	definition := tool.Definition()
	claims := fmt.Sprintf("readOnly=%t nonDestructive=%t closedWorld=%t idempotent=%t",
		tool.Hints.Claims(catalog.ReadOnly), tool.Hints.Claims(catalog.Destructive),
		tool.Hints.Claims(catalog.OpenWorld), tool.Hints.Claims(catalog.Idempotent))
	parts := []string{
		DigestVersion, tool.Name, claims, oneLine(definition.Description),
		string(canonicalSchema(inputSchemaOf(definition))), string(canonicalSchema(definition.OutputSchema)),
	}
	var message []byte
	for _, part := range parts {
		message = fmt.Appendf(message, "%d:%s,", len(part), part)
	}
	sum := sha256.Sum256(message)
	return Digest(base64.RawURLEncoding.EncodeToString(sum[:digestBytes]))
}
