package authz

import (
	"cmp"
	"regexp"
	"slices"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A Grant is what one caller may do with one tool.
type Grant struct {
	// Listed is set if tools/list shows it the tool, as it does if a call with no arguments is allowed.
	Listed bool
	// Refusal says why it is not listed, as a phrase that follows "it is". It is empty if it is listed.
	Refusal string
	// Callable is false only if no call gets through, whatever its arguments. A tool that is not listed can be callable.
	Callable bool
	// ByArguments is set if the tool is callable, but the policies may refuse a call for its arguments.
	ByArguments bool
	// ByEra is set if the answer rests on the era of the tool's backend, which is not known.
	// Listed is then for the handshake era, and Callable is for either.
	ByEra bool
}

// unrestricted is the grant of a tool that no policy applies to.
var unrestricted = Grant{Listed: true, Callable: true}

// Grants returns what one caller may do with each of some served tools, in their order.
// Where every caller is anonymous, claims are ignored and may be nil. Nil policies refuse nothing.
// It fails if the policies cannot be evaluated.
func (p *Policies) Grants(claims Claims, tools []surface.Served) ([]Grant, error) {
	grants := slices.Repeat([]Grant{unrestricted}, len(tools))
	if p == nil {
		return grants, nil
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	e := p.newEvaluator(claims)
	e.narrowToCaller()
	readsArguments := p.reads(theArguments)
	byClass := map[class]Grant{}
	grantOf := func(tool Tool) Grant {
		c := e.classOf(tool)
		grant, known := byClass[c]
		if !known {
			grant = e.grant(tool, readsArguments)
			byClass[c] = grant
		}
		return grant
	}
	for i, served := range tools {
		if isBuiltIn(served) {
			continue
		}
		grants[i] = grantOf(p.ToolOf(served))
		if stateless, possible := p.inStatelessEra(served.Tool); possible {
			grants[i] = grants[i].orInStatelessEra(grantOf(stateless))
		}
		if e.exhausted() {
			return nil, ErrTooCostly
		}
	}
	return grants, nil
}

// narrowToCaller sets aside the policies that are false before they read the tool or the arguments, such as
// those of other groups. One that reads either first could fail there, and so deny the call.
// Call it before classOf.
func (e *evaluator) narrowToCaller() {
	e.view = view{open: theTool | theArguments}
	e.applicable = slices.DeleteFunc(slices.Clone(e.Statements), func(p *Policy) bool {
		e.metOpenTerm = false
		return e.policy(p, Tool{}) == isFalse && !e.metOpenTerm
	})
}

// grant leaves the arguments open only if some policy reads them.
func (e *evaluator) grant(tool Tool, readsArguments bool) Grant {
	e.view = view{}
	refusal := e.refusal(tool)
	grant := Grant{Listed: refusal == "", Refusal: refusal, Callable: refusal == ""}
	if readsArguments {
		e.view = view{open: theArguments}
		v := e.verdict(tool)
		grant.Callable = v.mayAllow
		grant.ByArguments = v.mayAllow && (!grant.Listed || !v.mustPermit || v.mayRefuse)
	}
	return grant
}

// orInStatelessEra adds what the caller may do if the tool's backend is of that era.
func (g Grant) orInStatelessEra(other Grant) Grant {
	g.ByEra = g.Listed != other.Listed || g.Callable != other.Callable || g.ByArguments != other.ByArguments
	if other.Listed && !g.Listed {
		g.Refusal += ", unless its backend speaks MCP " + string(catalog.Stateless) + ", which is not known"
	}
	g.Callable = g.Callable || other.Callable
	g.ByArguments = g.ByArguments || other.ByArguments
	return g
}

// AnonymousList returns what a caller with no token gets from tools/list, sorted by
// name. The policies are nil for a vMCP that has none. It fails if they cannot be evaluated.
func AnonymousList(s *surface.Surface, p *Policies) ([]surface.Served, error) {
	return List(s, p, anonymousClaims())
}

// List is AnonymousList for a caller with a token.
func List(s *surface.Surface, p *Policies, claims Claims) ([]surface.Served, error) {
	tools := s.Listed()
	grants, err := p.Grants(claims, tools)
	if err != nil {
		return nil, err
	}
	var listed []surface.Served
	for i, tool := range tools {
		if grants[i].Listed {
			listed = append(listed, tool)
		}
	}
	return listed, nil
}

func (e *evaluator) refusal(tool Tool) string {
	refusal := "permitted by no policy"
	failure := ""
	for _, p := range e.applicable {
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
