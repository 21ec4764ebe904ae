package toolhive

import "bytes"

// Limits on the specs that are read. Two bytes of JSON can take hundreds once
// decoded, and every finding carries its path, so the size in bytes is no bound.
const (
	MaxSpecValues = 200_000
	MaxSpecDepth  = 64
	// MaxStaticBackends bounds config.backends, each of which is tried for each step that resolves to nothing.
	MaxStaticBackends = 500
)

// CountValues estimates the number of values in JSON, without parsing it.
// Commas and brackets inside strings count too.
func CountValues(data []byte) int {
	return 1 + bytes.Count(data, []byte(",")) + bytes.Count(data, []byte("[")) +
		bytes.Count(data, []byte("{")) - 2*bytes.Count(data, []byte("{{"))
}

// oversize reports whether valid JSON is past a limit.
func oversize(spec []byte) bool {
	depth := 0
	for i := 0; i < len(spec) && depth <= MaxSpecDepth; i++ {
		switch spec[i] {
		case '"':
			i = endOfString(spec, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth > MaxSpecDepth || CountValues(spec) > MaxSpecValues
}

// endOfString returns the position of the quote that closes the string which starts at a position.
func endOfString(data []byte, start int) int {
	i := start + 1
	for i < len(data) && data[i] != '"' {
		if data[i] == '\\' {
			i++
		}
		i++
	}
	return i
}
