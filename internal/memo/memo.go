// Package memo remembers a function's results for as long as its caller keeps the function.
package memo

// Func returns a function that calls compute once for each argument. It is not safe for concurrent use.
func Func[K comparable, V any](compute func(K) V) func(K) V {
	results := map[K]V{}
	return func(key K) V {
		result, known := results[key]
		if !known {
			result = compute(key)
			results[key] = result
		}
		return result
	}
}
