// Package each applies a function to each item of a slice.
package each

// Map returns the result of convert for each item, in order. The slice is new, and never nil.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
