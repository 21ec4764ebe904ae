// Package naming has the rules about names that collide, or that match nothing.
package naming
