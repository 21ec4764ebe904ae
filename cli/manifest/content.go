package manifest

import (
	"bytes"
	"regexp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A content is the set of things that some text may hold. It is found by searching
// for words, so that most of a repository never has to be parsed.
type content uint8

const (
	// hasObjects stands for ToolHive's objects and CRDs.
	hasObjects content = 1 << iota
	// hasInstalls stands for what installs ToolHive's operator.
	hasInstalls
	// hasDeployers stands for Flux Kustomizations and Argo CD Applications.
	hasDeployers
	// deploysWanted is set once such a deployer is known to lead to something wanted.
	deploysWanted
	// hasVariables stands for ConfigMaps and Secrets, from which Flux takes variables.
	hasVariables
	// hasStandalone stands for a configuration of the vmcp command.
	hasStandalone
	// hasCiphertext is set if even the kind of what it holds is encrypted.
	hasCiphertext
	// hasPolicies stands for ConfigMaps with Cedar policies.
	hasPolicies

	// wanted is what makes a kustomization worth building.
	wanted = hasObjects | hasInstalls | hasPolicies | deploysWanted
	// inherited is what a directory holds if any of its entries does.
	inherited = wanted | hasDeployers
)

func (c content) has(other content) bool { return c&other != 0 }

const gitCryptHeader = "\x00GITCRYPT"

func contentOf(text []byte) content {
	var c content
	if mentionsToolHive(text) {
		c |= hasObjects
	}
	if containsAny(text, operatorChart, "toolhive/operator") {
		c |= hasInstalls
	}
	if containsAny(text, fluxGroup+"/v", argoGroup+"/v") {
		c |= hasDeployers
	}
	if containsAny(text, "\nkind: ConfigMap", "\nkind: Secret", " kind: ConfigMap,") || bytes.HasPrefix(text, []byte("kind: ConfigMap")) {
		c |= hasVariables
	}
	if containsAny(text, "ConfigMap") && mentionsPolicies(text) {
		c |= hasPolicies
	}
	if containsAny(text, "backends") && containsAny(text, standaloneSettings...) {
		c |= hasStandalone
	}
	if bytes.HasPrefix(text, []byte(gitCryptHeader)) || containsAny(text, "kind: "+sopsPrefix, `"kind": "`+sopsPrefix) {
		c |= hasCiphertext
	}
	return c
}

func containsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// mentionsToolHive looks for its kinds too, since the group may be misspelt.
func mentionsToolHive(text []byte) bool {
	if containsAny(text, toolhive.Group) {
		return true
	}
	return containsAny(text, "MCP") && slices.ContainsFunc(toolhive.Resources, func(r toolhive.Resource) bool {
		return r.Group == toolhive.Group && containsAny(text, string(r.Kind))
	})
}

var (
	// objectHeader matches the start of a ToolHive object, in text that need not parse.
	objectHeader = regexp.MustCompile(`apiVersion["']?:\s*["']?toolhive\.|(?m:^)kind:\s*["']?(Virtual)?MCP`)
	// serverHeader matches the kind of a vMCP.
	serverHeader = regexp.MustCompile(`kind["']?\s*[:=]\s*["']?VirtualMCPServer\b`)
)

// mayHoldServer reports whether text that is no manifest, such as a template, has
// a vMCP in it. A mere reference to one, as in a health check, has no groupRef.
func mayHoldServer(text []byte) bool {
	return containsAny(text, "groupRef") && serverHeader.Match(text)
}
