// Package hints has the rules about safety hints, such as readOnlyHint.
package hints
