// Package config holds manifests, and no code. `go generate` writes the rule ids
// into the chart's schema, and renders webhook/ from the chart.
package config

//go:generate go run ./ruleids
//go:generate sh render.sh
