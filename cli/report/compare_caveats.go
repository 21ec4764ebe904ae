package report

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Gap is something that a diff could not compare.
type Gap struct {
	Type      GapType `json:"type"`
	Namespace string  `json:"namespace"`
	// Name is that of the backend, the object, the placeholder or the tool. For policies it is the vMCP's.
	Name string `json:"name"`
}

// A GapType says why. Its values are part of the JSON output.
type GapType string

// The types of gap.
const (
	UnknownTools   GapType = "backend"
	MissingObject  GapType = "object"
	UnreadPolicies GapType = "policies"
	Placeholder    GapType = "placeholder"
	DisputedTool   GapType = "release"
)

// gapPhrases counts the gaps of each type. It has no text of a user's.
func (d *Diff) gapPhrases() []string {
	count := map[GapType]int{}
	for _, gap := range d.Unverified {
		count[gap.Type]++
	}
	var phrases []string
	add := func(n int, noun, format string) {
		if n > 0 {
			phrases = append(phrases, fmt.Sprintf(format, text.Count(n, noun)))
		}
	}
	add(d.Unread, "part", "%s of the files that could not be read")
	add(count[UnknownTools], "backend", "the tools of %s")
	add(count[MissingObject], "object", "%s that could not be found")
	add(count[UnreadPolicies], "vMCP", "what the policies of %s allow")
	add(count[Placeholder], "placeholder", "the value of %s")
	add(count[DisputedTool], "tool", "%s on which ToolHive's releases differ")
	return phrases
}

// caveats gathers what qualifies a diff, each thing once. The zero value is empty.
type caveats struct {
	gaps    []Gap
	hasGaps map[Gap]bool
	// backends are those of the new side, and formerBackends those that had no tool list only on the old.
	backends, formerBackends []Backend
	sentences                []string
}

const beforeTheChange = "Before the change: "

func (c *caveats) add(old, now *Version, found tooldiff.Comparison, lacksOwnAudiences bool) {
	c.addGaps(old)
	c.addGaps(now)
	c.backends = append(c.backends, now.Server.Backends...)
	for _, b := range old.Server.Backends {
		if !b.Known && !slices.Contains(now.Server.Backends, b) {
			c.formerBackends = append(c.formerBackends, b)
		}
	}
	c.sentences = append(c.sentences, now.Doubts...)
	if now.Surface == nil {
		return
	}
	if found.AudiencesErr != nil {
		c.addGap(UnreadPolicies, now, now.Server.Name)
		c.sentences = append(c.sentences, fmt.Sprintf("Who gets the tools of %s is not compared, since %v.", &now.Server, found.AudiencesErr))
	}
	if claims := now.Policies.OtherClaims(); len(claims) > 0 && len(found.Changes) > 0 && lacksOwnAudiences {
		c.sentences = append(c.sentences, fmt.Sprintf("The policies of %s also test %s %s. To compare a caller who has %s, add an audience to the settings, or pass --claims.",
			&now.Server, text.Agree(len(claims), "the claim", "the claims"), text.QuoteAll(claims), text.Agree(len(claims), "it", "them")))
	}
	for _, doubt := range old.Doubts {
		if !slices.Contains(now.Doubts, doubt) {
			c.sentences = append(c.sentences, beforeTheChange+doubt)
		}
	}
	c.sentences = append(c.sentences, now.Server.Release.sentence())
	if old.Surface != nil && old.Server.Release.differs(now.Server.Release) {
		c.sentences = append(c.sentences, beforeTheChange+old.Server.Release.sentence())
	}
}

func (c *caveats) addGaps(v *Version) {
	if v.Surface == nil {
		return
	}
	for _, b := range v.Backends {
		if !b.Catalog.Whole() && !b.ServesNothing() && v.Matters(b) {
			c.addGap(UnknownTools, v, b.Name)
		}
	}
	for _, missing := range v.Config.Missing {
		// Nothing in a group's own spec bears on a vMCP.
		if missing.Ref.Kind != toolhive.KindGroup {
			c.addGap(MissingObject, v, string(missing.Ref.Kind)+"/"+missing.Ref.Name)
		}
	}
	for _, name := range v.Unfilled {
		c.addGap(Placeholder, v, name)
	}
	for _, name := range v.Disputed {
		c.addGap(DisputedTool, v, name)
	}
}

func (c *caveats) addGap(why GapType, of *Version, name string) {
	if c.hasGaps == nil {
		c.hasGaps = map[Gap]bool{}
	}
	if gap := (Gap{why, of.Server.Namespace, name}); !c.hasGaps[gap] {
		c.hasGaps[gap] = true
		c.gaps = append(c.gaps, gap)
	}
}

func (c *caveats) notes(before, after *Side) []string {
	var notes []string
	said := map[string]bool{}
	say := func(prefix string, sentences []string) {
		for _, sentence := range sentences {
			if !said[sentence] && !said[prefix+sentence] {
				said[prefix+sentence] = true
				notes = append(notes, prefix+sentence)
			}
		}
	}
	say("", describeEvidence(c.backends))
	say(beforeTheChange, describeEvidence(c.formerBackends))
	say("", c.sentences)
	say("", after.Notes)
	say(beforeTheChange, before.Notes)
	return notes
}
