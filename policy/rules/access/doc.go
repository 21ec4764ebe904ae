// Package access has the rules about who may call what: Cedar policies, rate limits, guardrails and pins.
package access
