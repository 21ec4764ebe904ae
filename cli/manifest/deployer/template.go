package deployer

import (
	"regexp"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
)

var (
	templateHeader = regexp.MustCompile(`apiVersion["']?\s*[:=]\s*["']?(kustomize\.toolkit\.fluxcd\.io|argoproj\.io)/`)
	templateKind   = regexp.MustCompile(`kind["']?\s*[:=]\s*["']?(Kustomization|Application)`)
	templatePath   = regexp.MustCompile(`\bpath["']?\s*[:=]\s*["']?(\{\{|[\w./$<][^\s"',\\]*)`)
)

// InTemplate returns a vague deployer for each path in text that would make a deployer, and cannot be read as one.
func InTemplate(file *tree.Entry, text []byte) []*Deployer {
	if !templateHeader.Match(text) || !templateKind.Match(text) {
		return nil
	}
	var deployers []*Deployer
	seen := map[*tree.Entry]bool{nil: true}
	for _, match := range templatePath.FindAllSubmatch(text, -1) {
		d := &Deployer{title: "the deployer in this file"}
		d.locate(file, string(match[1]), false)
		d.Vague = "it is a template, or is not valid YAML"
		if !seen[d.Target] {
			seen[d.Target] = true
			deployers = append(deployers, d)
		}
	}
	return deployers
}
