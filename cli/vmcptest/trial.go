package vmcptest

import (
	"context"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A trial is one test on one vMCP.
type trial struct {
	*outcome
	test *test
	vmcp *judge.Judgement
}

// onModel runs all of the test that needs no program.
func (t trial) onModel() {
	switch {
	case len(t.test.Has)+len(t.test.Lacks) == 0:
	case !t.vmcp.Starts:
		t.fail(t.Position, "The vMCP would not start. The check command says why.")
	case t.vmcp.ListFails():
		t.fail(t.Position, "The vMCP would give an error in place of its tools. The check command says why.")
	default:
		t.expectTools(t.claims(), nil)
	}
	if t.test.Call != "" {
		t.doubt(t.test.child("call").position(), "a call needs ToolHive's own program: pass --vmcp")
	}
}

// onProgram lets the program's list decide what the caller has, and makes the test's call.
func (t trial) onProgram(ctx context.Context, p *program) {
	if slices.Contains(t.vmcp.Policies.OtherClaims(), "iss") {
		t.doubt(t.Position, "the policies test the claim iss, and under --vmcp every token is from a local issuer")
		return
	}
	var s *script
	if t.test.Call != "" {
		s = newScript(t.test)
	}
	claims := t.claims()
	wasCalled := false
	err := p.visit(ctx, claims, s, func(ctx context.Context, session *sandbox.Session, listed *catalog.Catalog) {
		t.expectTools(claims, listed)
		if s != nil && t.canCall(listed) {
			wasCalled = true
			t.makeCall(ctx, session, t.test)
			t.Calls, t.Questions = s.record()
		}
	})
	if err != nil {
		t.addError(err)
		return
	}
	if wasCalled {
		t.expectResults(t.test)
		t.expectQuestions(t.test)
		t.expectCalls(t.test, orderOf(t.vmcp.CompositeNamed(t.test.Call)))
		t.expectEnding(t.test)
	}
}

// claims returns those of the test's caller, as the vMCP's issuer would complete them.
// A test that gives none is of anyone with a token.
func (t trial) claims() authz.Claims {
	anyone := t.vmcp.Policies.Audiences(nil)[0].Claims
	claims := anyone
	if t.test.Claims != nil {
		claims = authz.Claims{"sub": anyone["sub"]}
		maps.Copy(claims, t.test.Claims)
	}
	issuer, isGiven := claims["iss"].(string)
	if config := t.vmcp.Config.OIDCConfig; !isGiven && config != nil && config.Spec.Inline != nil {
		issuer = config.Spec.Inline.Issuer
	}
	return sandbox.Issued(claims, issuer, sandbox.AudienceOf(t.vmcp.Config.VMCP))
}

// expectTools holds the caller to has and lacks. Listed is the program's list, or nil.
func (t trial) expectTools(claims authz.Claims, listed *catalog.Catalog) {
	readings := t.vmcp.Readings()
	offers := make([][]offer, len(readings))
	for i, reading := range readings {
		var err error
		offers[i], err = offersTo(claims, reading)
		if err != nil {
			t.doubt(t.Position, "who gets what is not known, since "+err.Error())
			return
		}
		if listed != nil {
			offers[i] = asListed(offers[i], listed)
		}
	}
	expect := func(key string, globs []surface.Glob, read func(surface.Glob, *surface.Surface) pattern, holds func(pattern, []offer) verdict) {
		for position, glob := range globs {
			verdicts := make([]verdict, len(readings))
			for i, reading := range readings {
				verdicts[i] = holds(read(glob, reading.Surface), offers[i])
			}
			t.addVerdict(t.test.child(key).at(position), agreed(verdicts))
		}
	}
	expect("has", t.test.Has, served, has)
	expect("lacks", t.test.Lacks, forbidden, lacks)
}

// canCall reports whether the call would say anything of the vMCP, and adds the reason if not.
// A tool that is gone must not pass for one that fails as expected.
func (t trial) canCall(listed *catalog.Catalog) bool {
	at := t.test.child("call")
	called := t.test.called(t.vmcp)
	if doubt := called.doubt(); doubt != "" {
		t.doubt(at.position(), doubt)
		return false
	}
	if listed.Find(t.test.Call) != nil {
		return true
	}
	offers, err := offersTo(t.claims(), t.vmcp.Readings()[0])
	if err != nil {
		return false // expectTools has said why.
	}
	// A test may expect the policies to refuse the call, or to allow it for its arguments.
	isRefused := func(o offer) bool { return o.Name == t.test.Call && o.isServed && !o.Listed }
	if slices.ContainsFunc(offers, isRefused) {
		return true
	}
	t.addVerdict(at, has(called, asListed(offers, listed)))
	return false
}

// called returns the pattern of the tool that the test calls.
func (t *test) called(vmcp *judge.Judgement) pattern {
	return served(surface.Glob(t.Call), vmcp.Surface)
}
