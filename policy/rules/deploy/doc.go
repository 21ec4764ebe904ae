// Package deploy has the rules about settings that the operator or the vMCP refuses, overwrites or never reads.
package deploy
