// What becomes of findings where it is not sure what the release of ToolHive does.

package policy

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// onOldRelease takes the fixes off a finding on a release that is older than any modelled,
// which may need the very form that is reported. Unless its rule holds there, it never denies.
func onOldRelease(f finding.Finding, rule Rule, settings *Settings) finding.Finding {
	if f.Fixes != nil {
		f.Fixes = nil
		f.WhyNoFix = fmt.Sprintf("Nothing is fixed for a ToolHive from before %s.", release.Oldest)
	}
	mayDeny := rule.Default == Deny || settings.level(rule.ID) == Deny
	if mayDeny && !rule.HoldsOnOldReleases && !rule.NotChecked {
		f.Doubt = cmp.Or(f.Doubt, &finding.Doubt{Reason: fmt.Sprintf("a ToolHive from before %s may accept this, or even need it", release.Oldest)})
	}
	return f
}

// DoubtWhatWasNotRun casts a doubt on each finding that would deny only because of a change
// in ToolHive that was never run. AsRun is what the rules find without such changes.
func DoubtWhatWasNotRun(installed release.Release, found, asRun []Found) {
	proofs := indexFindings(asRun)
	for i := range found {
		if f := &found[i]; f.Breaks() && !proofs.confirms(f) {
			f.Doubt = &finding.Doubt{Reason: fmt.Sprintf("this rests on ToolHive's documents, and was not run on %s", installed.Version())}
		}
	}
}

// Reconcile makes one list of what was found under the newer and the older reading of a release.
// What both find stands, and so does a breach of a guardrail that either finds. The rest is
// unverified. Agree is set if there is no such rest.
func Reconcile(installed release.Release, newer, older []Found) (found []Found, agree bool) {
	inNewer, inOlder := indexFindings(newer), indexFindings(older)
	agree = true
	for _, f := range newer {
		if rule := f.Rule.Rule(); !rule.BindsTenants && !rule.NotChecked && !inOlder.confirms(&f) {
			f.dispute(installed, "newer", release.Newest, release.LastRun)
			agree = false
		}
		found = append(found, f)
	}
	for _, f := range older {
		switch binds := f.Rule.Rule().BindsTenants; {
		case binds && inNewer.hasAllOf(&f), !binds && inNewer.has(&f):
			continue
		case binds:
			f.Message += " Older releases of ToolHive serve that, and yours may."
		default:
			f.dispute(installed, "older", release.LastRun, release.Newest)
			agree = false
		}
		found = append(found, f)
	}
	return found, agree
}

// dispute turns a finding of only one reading into an unverified one. If the release is not
// known, that reading stands for one end of the modelled releases.
func (f *Found) dispute(installed release.Release, reading, end, otherEnd string) {
	reason := fmt.Sprintf("%s releases of ToolHive do this, and whether %s does is not known", reading, installed.Version())
	if !installed.Known() {
		reason = fmt.Sprintf("this holds on ToolHive %s, and may not on %s", end, otherEnd)
		f.Remedy = "Name your release with --toolhive-version."
	}
	f.Doubt = &finding.Doubt{Reason: reason, NoEvidence: true}
	f.Advisory = false
	f.Fixes = nil // What mends it for one release could break it for the other.
	f.WhyNoFix = ""
}

// A findingIndex holds what one reading has found.
type findingIndex struct {
	byFault map[fault][]*Found
	// broken are the places with a finding that denies by default.
	broken sets.Set[string]
}

type fault struct{ key, place string }

func faultOf(f *Found) fault { return fault{f.Key, finding.PlaceTopic(f.Place)} }

func isProven(f *Found) bool { return f.Severity() != finding.Unproven && !f.Rule.Rule().NotChecked }

// Breaks reports whether the finding is proven, and of a rule that denies by default.
func (f *Found) Breaks() bool { return isProven(f) && f.Rule.Default() == Deny }

func indexFindings(found []Found) findingIndex {
	index := findingIndex{map[fault][]*Found{}, sets.New[string]()}
	for i := range found {
		f := &found[i]
		id := faultOf(f)
		index.byFault[id] = append(index.byFault[id], f)
		if f.Breaks() {
			index.broken.Insert(id.place)
		}
	}
	return index
}

// has reports whether the reading has the same fault, or is broken in another way by the same field.
func (x findingIndex) has(f *Found) bool {
	id := faultOf(f)
	return len(x.byFault[id]) > 0 || f.Breaks() && x.broken.Has(id.place)
}

// confirms is has, where the reading must be as sure of the fault as f is.
func (x findingIndex) confirms(f *Found) bool {
	switch id := faultOf(f); {
	case f.Breaks():
		return x.broken.Has(id.place)
	case isProven(f):
		return slices.ContainsFunc(x.byFault[id], isProven)
	default:
		return x.has(f)
	}
}

// hasAllOf reports whether the reading has the same fault as severely, and for every tool that f names.
func (x findingIndex) hasAllOf(f *Found) bool {
	found, parts := false, sets.New[string]()
	for _, same := range x.byFault[faultOf(f)] {
		if same.Severity() < f.Severity() {
			continue
		}
		found = true
		for _, part := range same.Parts {
			parts.Insert(part.Key)
		}
	}
	return found && !slices.ContainsFunc(f.Parts, func(part finding.Part) bool { return !parts.Has(part.Key) })
}
