package tooldiff

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxPinnedName is how much of a name stands beside its digest. The digest covers the whole name.
const maxPinnedName = 64

// A Pin records one tool's definition.
type Pin struct {
	Digest Digest
	// Label is the tool's name, shortened and safe to print.
	Label string
}

// LabelOf returns the label of the pin for a tool of that name.
func LabelOf(name string) string {
	return text.Plain(strings.ReplaceAll(name, " ", "_"), maxPinnedName)
}

// FormatPins returns the annotation that pins some tools. It is a stored format:
// a line with DigestVersion, and then a line for each tool with its digest and label.
func FormatPins(tools []Tool) string {
	var out strings.Builder
	out.WriteString(DigestVersion + "\n")
	for i, digest := range Digests(tools) {
		fmt.Fprintf(&out, "%s %s\n", digest, LabelOf(tools[i].Name))
	}
	return out.String()
}

// ParsePins reads the annotation. Any white space may stand between its words, so it
// survives a change of line ends or of YAML style. The error completes "the pins ...".
func ParsePins(annotation string) ([]Pin, error) {
	words := strings.Fields(annotation)
	switch {
	case len(words) == 0:
		return nil, errors.New("are empty")
	case words[0] != DigestVersion:
		return nil, fmt.Errorf("have format %s, and this vmcp-guard reads only %s", text.Quote(words[0]), DigestVersion)
	}
	var pins []Pin
	for pair := range slices.Chunk(words[1:], 2) {
		if len(pair) < 2 || len(pair[0]) != base64.RawURLEncoding.EncodedLen(digestBytes) {
			return nil, fmt.Errorf("are damaged at %s", text.Quote(pair[0]))
		}
		pins = append(pins, Pin{Digest: Digest(pair[0]), Label: pair[1]})
	}
	return pins, nil
}
