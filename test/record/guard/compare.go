package guard

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A Kind classifies a disagreement.
type Kind string

// The kinds, the gravest first.
const (
	FalseDenial  Kind = "false-denial"  // It denies what works.
	Missed       Kind = "missed"        // It says nothing of what fails.
	NotDenied    Kind = "not-denied"    // It only warns of what never serves.
	WrongTools   Kind = "wrong-tools"   // It predicts another list than is served.
	FalseWarning Kind = "false-warning" // It warns of a sound, realistic vMCP.
)

// A Disagreement is one difference between a verdict and a recording.
type Disagreement struct {
	Kind   Kind
	Detail string
}

var (
	// adviceRules report a risk, and do not say that something fails.
	adviceRules = []string{"exposure", "tool-name", "visibility-missing"}
	// intentRules deny a vMCP that serves, but not what its author meant. That it
	// serves does not refute them.
	intentRules = []string{"restriction-ignored", "tool-collision", "visibility-ignored", "workload-collision"}
	// temporaryRules only warn of a failure, because ToolHive means to lift it.
	temporaryRules = []string{"optimizer-with-authz"}
)

// Compare returns each way in which a verdict is untrue of a recorded case.
func Compare(c *recording.Case, v Verdict) []Disagreement {
	// The API server has stopped such a case, whatever vmcp-guard says.
	if c.Runtime.Outcome == recording.Refused {
		return nil
	}
	if v.Source == SourceCLI && c.NeedsLiveList() {
		return nil
	}
	var found []Disagreement
	for _, check := range []struct {
		kind   Kind
		detail func(*recording.Case, Verdict) string
	}{
		{FalseDenial, falseDenial}, {Missed, missed}, {NotDenied, notDenied}, {WrongTools, wrongTools}, {FalseWarning, falseWarning},
	} {
		if detail := check.detail(c, v); detail != "" {
			found = append(found, Disagreement{check.kind, detail})
		}
	}
	return found
}

// rules returns the sorted ids of the findings that match.
func (v Verdict) rules(match func(Finding) bool) []string {
	ids := map[string]bool{}
	for _, finding := range v.Findings {
		if match(finding) {
			ids[finding.Rule] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

func (f Finding) denies() bool       { return f.Level == "deny" }
func (f Finding) reportsFault() bool { return !slices.Contains(adviceRules, f.Rule) }

func falseDenial(c *recording.Case, v Verdict) string {
	if len(c.Faults()) > 0 || c.Expect == recording.ExpectDeny {
		return ""
	}
	labelledSound := c.Expect == recording.ExpectAdmit || c.Expect == recording.ExpectSilence
	refuted := v.rules(func(f Finding) bool {
		// This rule speaks of one step, which the calls that worked may not have run.
		if f.Rule == "step-arguments" && slices.Contains(c.Runtime.Calls, recording.WrongType) {
			return false
		}
		return f.denies() && (labelledSound || !slices.Contains(intentRules, f.Rule))
	})
	return strings.Join(refuted, ", ")
}

func missed(c *recording.Case, v Verdict) string {
	faults := c.Faults()
	if len(faults) == 0 && (c.Expect == recording.ExpectFinding || c.Expect == recording.ExpectDeny) {
		faults = []string{"labelled " + string(c.Expect)}
	}
	if slices.ContainsFunc(v.Findings, Finding.reportsFault) && v.Condition != "Verified" {
		return ""
	}
	return strings.Join(faults, "; ")
}

func notDenied(c *recording.Case, v Verdict) string {
	if c.Runtime.Outcome == recording.Serves && c.Expect != recording.ExpectDeny {
		return ""
	}
	if slices.ContainsFunc(v.Findings, func(f Finding) bool {
		return f.denies() || f.Unverified || slices.Contains(temporaryRules, f.Rule)
	}) {
		return ""
	}
	if c.Expect == recording.ExpectFinding {
		return ""
	}
	return strings.Join(v.rules(Finding.reportsFault), ", ")
}

func falseWarning(c *recording.Case, v Verdict) string {
	if c.Expect != recording.ExpectSilence || len(c.Faults()) > 0 {
		return ""
	}
	return strings.Join(v.rules(func(f Finding) bool { return f.reportsFault() && !f.denies() && !f.Unverified }), ", ")
}

func wrongTools(c *recording.Case, v Verdict) string {
	p := v.Prediction
	if p == nil || len(c.Runtime.Callers) == 0 || !p.certain() || !listsAsPredicted(c) {
		return ""
	}
	if p.Outcome != recording.Serves {
		return "predicted " + string(p.Outcome)
	}
	// Which of two colliding tools is served changes between restarts.
	collides := slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Rule == "tool-collision" })
	var differences []string
	predicted := map[string]bool{}
	for _, tool := range p.Tools {
		predicted[tool.Name] = true
		served, detailed := c.Runtime.Tools[tool.Name]
		switch {
		case !slices.Contains(c.Runtime.Callers[0].Tools, tool.Name):
			differences = append(differences, fmt.Sprintf("%q is not served", tool.Name))
		case collides || !detailed:
		case served.From != "" && served.From != tool.from():
			differences = append(differences, fmt.Sprintf("%q is %s", tool.Name, served.From))
		case !reflect.DeepEqual(served.Hints, tool.Annotations):
			differences = append(differences, fmt.Sprintf("%q has other hints", tool.Name))
		}
	}
	for _, name := range c.Runtime.Callers[0].Tools {
		if !predicted[name] {
			differences = append(differences, fmt.Sprintf("%q is not predicted", name))
		}
	}
	return strings.Join(differences, "; ")
}

// certain reports whether the prediction claims to be exact.
func (p *Prediction) certain() bool {
	return len(p.Doubts) == 0 && !slices.ContainsFunc(p.Backends, func(b struct{ Known bool }) bool { return !b.Known })
}

// listsAsPredicted reports whether the first caller's list is the one that
// `tools` prints. Behind a login, that is the list before authorization.
func listsAsPredicted(c *recording.Case) bool {
	auth := recording.Field[struct {
		Type                        string
		AuthzConfig, AuthzConfigRef *struct{}
	}](c.Server(), "spec", "incomingAuth")
	return auth.Type == "anonymous" || (auth.AuthzConfig == nil && auth.AuthzConfigRef == nil)
}
