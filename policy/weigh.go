package policy

import (
	"cmp"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A Context is what weighing needs to know of the vMCP in which findings were made.
type Context struct {
	namespace string
	waivers   map[toolhive.Ref]waivers
}

// Context returns what Weigh needs of the facts, so that the rest can be freed.
func (facts *Facts) Context() Context { return Context{facts.Config.Namespace.Name, facts.waivers} }

// Weigh gives each finding its level, and returns those that are to be reported,
// sorted. It is the only place where a level is decided. It leaves found as it is.
func Weigh(found []Finding, context Context, settings *Settings) []Finding {
	reported := slices.Grow([]Finding(nil), len(found))
	placeholdersAt := map[string]bool{}
	for _, f := range found {
		weigh(&f, context, settings)
		if f.Level == Off {
			continue
		}
		if len(f.Placeholders) > 0 {
			at := f.Place.SeenFrom(f.Root)
			if placeholdersAt[at] {
				continue
			}
			placeholdersAt[at] = true
		}
		reported = append(reported, f)
	}
	reported = dropSuperseded(reported)
	Sort(reported)
	return reported
}

// LevelOf returns the level that Weigh gives a finding.
func LevelOf(f Finding, context Context, settings *Settings) Level {
	weigh(&f, context, settings)
	return f.Level
}

func weigh(f *Finding, context Context, settings *Settings) {
	if settings.level(f.Rule) == Off {
		f.Level = Off
		return
	}
	explainDoubt(f)
	setLevel(f, context, settings)
}

// explainDoubt says what is not known, and turns a finding with no evidence into an unverified one.
func explainDoubt(f *Finding) {
	if f.Doubt != nil && f.Doubt.Reason != "" {
		f.Note = "Not certain: " + f.Doubt.Reason + "."
	}
	if len(f.Placeholders) > 0 {
		f.Message = fmt.Sprintf("this rests on %s, which is filled in on the way to the cluster, so it is not checked.", text.QuoteAll(f.Placeholders))
		f.Remedy = "To check it, pipe the manifests in with their values, as flux build kustomization prints them."
		f.Fixes = nil
		if f.Rule != Unverified {
			f.Note = fmt.Sprintf("As written, it would be %s.", f.Rule)
		}
	}
	if f.undecided() {
		f.Rule = Unverified
	}
}

// setLevel starts from the rule's level, and lowers a denial for the first reason that applies.
func setLevel(f *Finding, context Context, settings *Settings) {
	f.Level = settings.level(f.Rule)
	if f.Level != Deny {
		return
	}
	namespace := context.namespace
	waiver := cmp.Or(context.waivers[f.Place.Object].reasons[f.Rule], context.waivers[f.Root].reasons[f.Rule])
	switch {
	case f.Advisory, f.Doubt != nil && f.Rule != Unverified:
		f.Level = Warn
	case !settings.Enforces(namespace):
		soften(f, "vmcp-guard is in warn-only mode here")
	case waiver != "" && settings.WaiverNamespaces.Has(namespace):
		soften(f, "waived, for the reason "+text.Quote(waiver))
	case f.Excuse != "":
		soften(f, f.Excuse)
	case waiver != "":
		f.Note = fmt.Sprintf("The waiver was not honoured: the administrator allows none in namespace %s.", text.Quote(namespace))
	}
}

func soften(f *Finding, why string) {
	f.Level = Warn
	f.Softened = true
	f.Note = "Not denied: " + why + "."
}

// dropSuperseded removes each finding for which a superseding rule reports the
// same mistake, at the same or a higher level.
func dropSuperseded(findings []Finding) []Finding {
	if len(findings) < 2 {
		return findings
	}
	type mistake struct {
		rule  ID
		topic string
	}
	coveredAt := map[mistake]Level{}
	for _, f := range findings {
		for _, rule := range f.Rule.rule().Supersedes {
			for _, topic := range topicsOf(&f) {
				if coveredAt[mistake{rule, topic}] != Deny {
					coveredAt[mistake{rule, topic}] = f.Level
				}
			}
		}
	}
	if len(coveredAt) == 0 {
		return findings
	}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		return slices.ContainsFunc(topicsOf(&f), func(topic string) bool {
			level := coveredAt[mistake{f.Rule, topic}]
			return level == Deny || level == f.Level
		})
	})
}

func topicsOf(f *Finding) []string {
	if f.Topics != nil {
		return f.Topics
	}
	return []string{placeTopic(f.Place)}
}
