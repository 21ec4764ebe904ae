package unchecked

import (
	"fmt"
	"maps"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
)

// Fields is the part of the rule unverified that guards against a field whose effect is not known.
func Fields(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	account := facts.Specs.Account()
	for keys := account.Unlisted; len(keys) > 0 && !r.Full(); {
		count := 1
		for count < len(keys) && keys[count].Place.Object == keys[0].Place.Object {
			count++
		}
		reportUnlisted(&r, keys[:count])
		keys = keys[count:]
	}
	installed := facts.Config.Release
	for _, key := range account.Later {
		mark := key.Mark()
		if r.Full() || installed.Known() && (installed.Before(mark.Since) || !installed.Before(mark.By)) {
			continue
		}
		r.Add(finding.Finding{
			Place: key.Place, Key: finding.Key("later", key.Place.Object.String(), key.Address),
			Message: fmt.Sprintf("ToolHive %s has no field %s, and %s has. It is not known whether your release reads it.", crd.CompleteUpTo, text.Quote(key.Place.Path.Key), mark.By),
			Remedy:  "Give vmcp-guard your CRDs, with --crds or --cluster.",
		})
	}
	return r.Findings()
}

// reportUnlisted gives one finding for the keys of one object that the table lacks.
func reportUnlisted(r *finding.Report, keys []crd.UnknownKey) {
	first := keys[0]
	f := finding.Finding{
		Place: first.Place, Key: finding.Key("unlisted", first.Place.Object.String()),
		Message: fmt.Sprintf("vmcp-guard does not know the field %s, so what it does is not checked.", text.Quote(first.Place.Path.Key)),
		Remedy:  "Upgrade vmcp-guard, or remove it.",
	}
	if near := r.Suggest(first.Place.Path.Key, maps.Keys(first.Siblings)); near.Name != "" {
		f.Remedy = near.Or("")
	}
	if len(keys) > 1 {
		others := make([]string, len(keys)-1)
		for i, key := range keys[1:] {
			others[i] = key.Place.Path.Key
		}
		f.Message += fmt.Sprintf(" The same holds for %s.", text.QuoteAll(others))
	}
	r.Add(f)
}
