// Package unchecked has the rule that says what could not be checked.
package unchecked
