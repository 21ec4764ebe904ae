// What the rules about arguments share.

package composite

import (
	"cmp"

	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/policy/tree"
)

// reportArgument adds a finding about one argument, once for each detail. It fills in the place and the key.
func reportArgument(r *finding.Report, b facts.Binding, v *tree.Value, detail string, f finding.Finding) {
	if r.Full() || !r.First(finding.PlaceTopic(v.Place), detail) {
		return
	}
	f.Place = v.Place
	f.Key = finding.Key(b.Address(v.Place), detail)
	f.Doubt = cmp.Or(b.Doubt, f.Doubt)
	r.Add(f)
}

func withArticle(jsonType string) string {
	if jsonType == "integer" || jsonType == "object" || jsonType == "array" {
		return "an " + jsonType
	}
	return "a " + jsonType
}
