package tooldiff

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/catalog"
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

// statelessPins is the format of pins of which some are from a list of the stateless era.
// It differs from DigestVersion only in saying so.
const statelessPins = DigestVersion + "+" + string(catalog.Stateless)

// Pins are the content of the annotation.
type Pins struct {
	Tools []Pin
	// Stateless is set if they were made from lists that were of the stateless era wherever the vMCP's are.
	Stateless bool
}

// Match reports whether exactly these tools are pinned, in this order.
func (p Pins) Match(tools []Tool) bool {
	return slices.EqualFunc(p.Tools, Digests(tools), func(pin Pin, digest Digest) bool { return pin.Digest == digest })
}

// LabelOf returns the label of the pin for a tool of that name.
func LabelOf(name string) string {
	return text.Plain(strings.ReplaceAll(name, " ", "_"), maxPinnedName)
}

// FormatPins returns the annotation that pins some tools. It is a stored format:
// a line with its version, and then a line for each tool with its digest and label.
func FormatPins(tools []Tool) string {
	version := DigestVersion
	if slices.ContainsFunc(tools, func(t Tool) bool { return t.Tool != nil && t.Tool.Backend.Catalog.Era == catalog.Stateless }) {
		version = statelessPins
	}
	var out strings.Builder
	out.WriteString(version + "\n")
	for i, digest := range Digests(tools) {
		fmt.Fprintf(&out, "%s %s\n", digest, LabelOf(tools[i].Name))
	}
	return out.String()
}

// ParsePins reads the annotation. Any white space may stand between its words, so it
// survives a change of line ends or of YAML style. The error completes "the pins ...".
func ParsePins(annotation string) (Pins, error) {
	words := strings.Fields(annotation)
	switch {
	case len(words) == 0:
		return Pins{}, errors.New("are empty")
	case words[0] != DigestVersion && words[0] != statelessPins:
		return Pins{}, fmt.Errorf("have format %s, and this vmcp-guard reads only %s and %s", text.Quote(words[0]), DigestVersion, statelessPins)
	}
	pins := Pins{Stateless: words[0] == statelessPins}
	for pair := range slices.Chunk(words[1:], 2) {
		if len(pair) < 2 || len(pair[0]) != base64.RawURLEncoding.EncodedLen(digestBytes) {
			return Pins{}, fmt.Errorf("are damaged at %s", text.Quote(pair[0]))
		}
		pins.Tools = append(pins.Tools, Pin{Digest: Digest(pair[0]), Label: pair[1]})
	}
	return pins, nil
}
