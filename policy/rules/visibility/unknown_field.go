package visibility

import (
	"fmt"
	"maps"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy/facts"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// UnknownField is the rule unknown-field. It guards against a key that passes kubectl and then does
// nothing.
func UnknownField(facts *facts.Facts) []finding.Finding {
	if v := facts.Config.VMCP; v != nil && v.Standalone {
		return nil
	}
	return unknownFields(facts)
}

// UnknownFieldInFile is a part of invalid-config. The vmcp command reads its own file strictly.
func UnknownFieldInFile(facts *facts.Facts) []finding.Finding {
	if v := facts.Config.VMCP; v == nil || !v.Standalone {
		return nil
	}
	found := unknownFields(facts)
	for i := range found {
		f := &found[i]
		f.Message = fmt.Sprintf("the vmcp command has no field %s here, and refuses a file with an unknown one.%s", text.Quote(f.Place.Path.Key), finding.PodExits)
		f.Fatal = true
	}
	return found
}

func unknownFields(facts *facts.Facts) []finding.Finding {
	var r finding.Report
	for _, unknown := range facts.Specs.UnknownKeys() {
		if r.Full() {
			break
		}
		place := unknown.Place
		name, kind := place.Path.Key, place.Object.Kind
		f := finding.Finding{
			Place: place, Key: finding.Key(place.Object.String(), unknown.Address),
			Message: fmt.Sprintf("ToolHive has no field %s here, and will ignore it.", text.Quote(name)),
		}
		removeIt := "Remove it."
		f.Doubt = facts.DoubtOfUnknownKey(kind)
		if f.Doubt != nil {
			removeIt = "Remove it, unless your release has it."
			f.Message = fmt.Sprintf("ToolHive %s has no field %s here.", release.Newest, text.Quote(name))
		}
		modelled := crd.ModelledFields(kind)
		switch home := homeOf(modelled, name); {
		case modelled.Knows(place.Path):
			f.Message = fmt.Sprintf("the installed %s CRD has no field %s, so it will be ignored.", kind, text.Quote(name))
			f.Remedy = "Upgrade ToolHive and its CRDs, or remove it."
		case kind == toolhive.KindVMCP && home != nil && !place.Path.InList():
			f.Remedy = fmt.Sprintf("Did you mean %s?", home)
			f.Fixes = facts.Specs.MoveFix(place, home, false)
		default:
			near := r.Suggest(name, maps.Keys(unknown.Siblings))
			if name == toolhive.MisspeltRetryCount && unknown.Siblings["retryCount"] != nil {
				near.Name = "retryCount"
			}
			near.Certain = false // A setting that starts to apply changes what the vMCP does.
			f.Remedy = near.Or(removeIt)
			f.Fixes = facts.Specs.RenameKey(place, near)
			if doubt := doubtOfTable(facts, kind); near.Name == "" && doubt != nil {
				f.Doubt = doubt
				f.Message = fmt.Sprintf("ToolHive %s has no field %s here.", crd.CompleteUpTo, text.Quote(name))
				f.Remedy = "Remove it, unless your release has it."
			}
		}
		r.Add(f)
	}
	reportLaterFields(facts, &r)
	return r.Findings()
}

// doubtOfTable returns the doubt that ToolHive ignores a key which resembles none in the table, or nil.
func doubtOfTable(facts *facts.Facts, kind toolhive.Kind) *finding.Doubt {
	installed := facts.Config.Release
	if facts.Config.Namespace.HasCRD(kind) || installed.Known() && installed.Before(crd.IncompleteFrom) {
		return nil
	}
	// A configuration file has only spec.config, of which the table has every modelled release's fields.
	if v := facts.Config.VMCP; v != nil && v.Standalone {
		return nil
	}
	return &finding.Doubt{Reason: "a later release may have it, and the CRD is not at hand", OfOutcome: true, NoEvidence: installed.Known()}
}

// reportLaterFields reports the keys that came after the installed release.
func reportLaterFields(facts *facts.Facts, r *finding.Report) {
	installed := facts.Config.Release
	for _, key := range facts.Specs.Account().Later {
		if mark := key.Mark(); installed.Known() && installed.Before(mark.Since) && !r.Full() {
			r.Add(finding.Finding{
				Place: key.Place, Key: finding.Key(key.Place.Object.String(), key.Address),
				Message: fmt.Sprintf("ToolHive %s has no field %s here, and will ignore it.", installed.Version(), text.Quote(key.Place.Path.Key)),
				Remedy:  fmt.Sprintf("Upgrade ToolHive, which has it by %s, or remove it.", mark.By),
			})
		}
	}
}

// homeOf returns the level of spec.config to which a misplaced key belongs, or nil.
func homeOf(modelled *crd.Fields, written string) *toolhive.Path {
	if right := visibilityKeyFor(written); right != "" {
		written = right
	}
	for _, parent := range []*toolhive.Path{toolhive.AggregationPath, toolhive.StrategyPath, toolhive.ConfigPath} {
		// Steps and entries have keys of these names too, so an unknown one there says nothing.
		if home := parent.Child(written); written != "name" && written != "tools" && written != "metadata" && modelled.Knows(home) {
			return home
		}
	}
	return nil
}
