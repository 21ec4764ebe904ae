package vmcptest

import (
	"context"
	"maps"
	"slices"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/report"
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
		t.fail(t.Position, "The vMCP would not start.")
	case t.vmcp.ListFails():
		t.fail(t.Position, "The vMCP would give an error in place of its tools.")
	default:
		if offers, areKnown := t.predict(); areKnown {
			t.expectTools(offers)
		}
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
	offers, areKnown := t.predict()
	if !areKnown {
		return
	}
	s := newScript(t.test)
	predicted := findServed(offers[0], t.test.Call)
	// Only a client of the stateless era can call a tool that its list does not have.
	caller := sandbox.Caller{Claims: t.test.claimsOn(t.vmcp), Stateless: predicted.Callable && !predicted.Listed}
	if t.test.Call != "" {
		caller.Answer = s.answer
	}
	wasCalled := false
	p.script.Store(s)
	err := p.visit(ctx, caller, func(ctx context.Context, session *sandbox.Session, listed *catalog.Catalog) {
		for i := range offers {
			offers[i] = asListed(offers[i], listed)
		}
		t.expectTools(offers)
		if t.test.Call != "" && t.canCall(predicted, offers[0]) {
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

// claimsOn returns the claims of the test's caller, as a vMCP's issuer would complete them.
// A test that gives none is of anyone with a token.
func (t *test) claimsOn(vmcp *judge.Judgement) authz.Claims {
	anyone := vmcp.Policies.Audiences(nil)[0].Claims
	claims := anyone
	if t.Claims != nil {
		claims = authz.Claims{"sub": anyone["sub"]}
		maps.Copy(claims, t.Claims)
	}
	issuer, isGiven := claims["iss"].(string)
	if !isGiven {
		issuer = report.LoginOf(vmcp.Config).Issuer
	}
	return sandbox.Issued(claims, issuer, sandbox.AudienceOf(vmcp.Config.VMCP))
}

// predict returns what our model offers the caller under each reading of the release, or adds why that is not known.
func (t trial) predict() (offers [][]offer, areKnown bool) {
	claims := t.test.claimsOn(t.vmcp)
	for _, reading := range t.vmcp.Readings() {
		offered, err := offersTo(claims, reading)
		if err != nil {
			t.doubt(t.Position, "who gets what is not known, since "+err.Error())
			return nil, false
		}
		offers = append(offers, offered)
	}
	return offers, true
}

// expectTools holds the caller to has and lacks. It takes the offers of each reading.
func (t trial) expectTools(offers [][]offer) {
	readings := t.vmcp.Readings()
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

// canCall reports whether the call would say anything of the vMCP, and adds the reason if not. It takes our prediction
// for the called tool, and the offers as the program lists them. A tool that is gone must not pass for one that fails as expected.
func (t trial) canCall(predicted offer, offers []offer) bool {
	at := t.test.child("call")
	called := t.test.called(t.vmcp)
	if doubt := called.doubt(); doubt != "" {
		t.doubt(at.position(), doubt)
		return false
	}
	// A test may expect the policies to refuse the call, or to allow it for its arguments.
	if predicted.isServed && !predicted.Listed || findServed(offers, t.test.Call).Listed {
		return true
	}
	t.addVerdict(at, has(called, offers))
	return false
}

// called returns the pattern of the tool that the test calls.
func (t *test) called(vmcp *judge.Judgement) pattern {
	return served(surface.Glob(t.Call), vmcp.Surface)
}
