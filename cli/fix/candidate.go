package fix

import (
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A fixKey is equal for the findings that must be fixed together, because they are in one text.
type fixKey struct {
	rule policy.ID
	// position is that of the field. For a fix that hides newcomers it is that of the vMCP's
	// base, since every overlay's members need their entries at once.
	position manifest.Position
}

func keyOf(f *judge.Finding) fixKey {
	if d := f.Document(); d != nil && hidesNewcomers(f) {
		return fixKey{f.Rule, d.Locate(nil)}
	}
	return fixKey{f.Rule, f.Position}
}

func hidesNewcomers(f *judge.Finding) bool { return f.Rule.Rule().FixHidesNewcomers }

// A candidate is the findings of one fixKey, with the edits that would end them all.
type candidate struct {
	findings []judge.Finding
	edits    []manifest.DocumentEdit
}

func (c *candidate) id() findingID { return idOf(&c.findings[0]) }

// base returns where the object at fault is first written. Overlays share that place.
func (c *candidate) base() manifest.Position { return c.edits[0].Document.Locate(nil) }

// A findingID follows a finding across edits, which move its position.
type findingID struct {
	server serverID
	object toolhive.Ref
	rule   policy.ID
	key    string
}

// A serverID follows a vMCP, or an object that is judged alone, from one reading of the files to the next.
type serverID struct {
	variant, namespace string
	root               toolhive.Ref
}

func idOf(f *judge.Finding) findingID {
	return findingID{serverID{f.View.Variant.Key, f.View.Name, f.Root}, f.Place.Object, f.Rule, f.Key}
}

func serverOf(j *judge.Judgement) serverID {
	return serverID{j.View.Variant.Key, j.View.Name, j.Config.Root}
}

// serversOf returns the vMCPs through which a finding was found.
func serversOf(f *judge.Finding) []serverID {
	servers := []serverID{idOf(f).server}
	for _, name := range f.MoreRoots {
		server := servers[0]
		server.root.Name = name
		servers = append(servers, server)
	}
	return servers
}

// inDocuments ties each edit of a fix to its document. It returns nil if one is for an object of the cluster.
func inDocuments(f *judge.Finding, fix finding.Fix) []manifest.DocumentEdit {
	var edits []manifest.DocumentEdit
	for _, edit := range fix.Edits {
		d := f.View.Documents[edit.Place.Object]
		if d == nil {
			return nil
		}
		edits = append(edits, manifest.DocumentEdit{Document: d, Edit: edit})
	}
	return edits
}

// The reasons for which a finding has no edits to try.
const (
	noFix        = "It has no automatic fix."
	noCertainFix = "The remedy is for you to choose or confirm."
)

// certainEdits returns the edits that end all of some findings, or else a sentence that says why there are none.
func certainEdits(findings []judge.Finding) (edits []manifest.DocumentEdit, whyNot string) {
	for _, f := range findings {
		i := slices.IndexFunc(f.Fixes, func(fix finding.Fix) bool { return fix.Certain })
		switch {
		case i < 0 && f.WhyNoFix != "":
			return nil, f.WhyNoFix + foundIn(&f)
		case i < 0 && len(f.Fixes) > 0:
			return nil, noCertainFix
		case i < 0:
			return nil, noFix
		case f.Doubt != nil && f.Doubt.NoEvidence, inDocuments(&f, f.Fixes[i]) == nil:
			return nil, "What it rests on is not among the files."
		}
		edits = append(edits, inDocuments(&f, f.Fixes[i])...)
	}
	return edits, ""
}

func foundIn(f *judge.Finding) string {
	if f.View.Variant.Name == "" {
		return ""
	}
	return " That is so in " + text.Quote(f.View.Variant.Name) + "."
}
