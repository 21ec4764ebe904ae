// Package composite has the rules about a composite's steps, their tools and their arguments.
package composite
