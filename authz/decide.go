package authz

import (
	"cmp"
	"regexp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// Decide returns what one caller is refused of some served tools. For each tool in
// order it gives a phrase that follows "it is", or "" if the caller gets the tool.
// Where every caller is anonymous, claims are ignored and may be nil. Nil policies refuse nothing.
func (p *Policies) Decide(claims Claims, tools []surface.Served) (refusals []string, err error) {
	refusals = make([]string, len(tools))
	if p == nil {
		return refusals, nil
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	e := p.newEvaluator(claims)
	byClass := map[class]string{}
	refusalOf := func(tool Tool) string {
		c := e.classOf(tool)
		if _, known := byClass[c]; !known {
			byClass[c] = e.refusal(tool)
		}
		return byClass[c]
	}
	for i, served := range tools {
		if isBuiltIn(served) {
			continue
		}
		refusal := refusalOf(p.ToolOf(served))
		if stateless, possible := p.inStatelessEra(served.Tool); possible && refusal != "" && refusalOf(stateless) == "" {
			refusal += ", unless its backend speaks MCP " + string(catalog.Stateless) + ", which is not known"
		}
		if e.exhausted() {
			return nil, ErrTooCostly
		}
		refusals[i] = refusal
	}
	return refusals, nil
}

// AnonymousList returns what a caller with no token gets from tools/list, sorted by
// name. The policies are nil for a vMCP that has none. It fails if they cannot be evaluated.
func AnonymousList(s *surface.Surface, p *Policies) ([]surface.Served, error) {
	return List(s, p, anonymousClaims())
}

// List is AnonymousList for a caller with a token.
func List(s *surface.Surface, p *Policies, claims Claims) ([]surface.Served, error) {
	tools := s.Listed()
	refusals, err := p.Decide(claims, tools)
	if err != nil {
		return nil, err
	}
	var listed []surface.Served
	for i, tool := range tools {
		if refusals[i] == "" {
			listed = append(listed, tool)
		}
	}
	return listed, nil
}

func (e *evaluator) refusal(tool Tool) string {
	refusal := "permitted by no policy"
	failure := ""
	for _, p := range e.Statements {
		switch ending := e.policy(p, tool); {
		case ending == isTrue && p.Forbids:
			return "forbidden by " + e.Label(p.Position)
		case ending == isTrue:
			refusal = ""
		case ending == fails && failure == "":
			failure = "denied, as " + e.Label(p.Position) + " " + describeFailure(e.failure)
		}
	}
	return cmp.Or(failure, refusal)
}

var absentAttribute = regexp.MustCompile("(?s)does not have the attribute `(.*)`$")

// absentIn returns the attribute whose absence one of Cedar's messages reports, or "".
func absentIn(failure string) string {
	if match := absentAttribute.FindStringSubmatch(failure); match != nil {
		return match[1]
	}
	return ""
}

// describeFailure makes a predicate of one of Cedar's messages.
func describeFailure(failure string) string {
	if attribute := absentIn(failure); attribute != "" {
		return "reads the absent attribute " + text.Quote(attribute)
	}
	return "fails (" + text.Plain(failure, 200) + ")"
}
