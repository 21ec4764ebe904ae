// Package template has the rules about a composite's templates.
package template
