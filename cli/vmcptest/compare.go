package vmcptest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// comparisonName is the name of the test that every vMCP has under --vmcp.
const comparisonName = "lists what vmcp-guard predicts"

// compare holds the program's list for each audience to our prediction for the very file that it was given.
func (p *program) compare(ctx context.Context, o *outcome) {
	if err := p.start(ctx); err != nil {
		o.addError(err)
		return
	}
	for _, b := range p.vmcp.Backends {
		if isUnknown(b) && p.vmcp.Matters(b) {
			o.doubt(o.Position, describeUnknown(b))
		}
	}
	file := p.box.VMCP
	predicted := p.judgeFile(ctx, file, nil)
	var kinds []mismatchedAudiences
	for _, audience := range predicted.Policies.Audiences(p.Judge.Audiences) {
		var mismatches []tooldiff.Mismatch
		var notPredicted error
		err := p.visit(ctx, sandbox.Caller{Claims: audience.Claims}, func(_ context.Context, _ *sandbox.Session, listed *catalog.Catalog) {
			mismatches, notPredicted = mismatchesOf(&predicted, p.box.Issued(audience.Claims), listed)
		})
		if err != nil {
			o.addError(err)
			return
		}
		if notPredicted != nil {
			o.doubt(o.Position, notPredicted.Error())
			return
		}
		kinds = addMismatches(kinds, mismatches, audience.Name)
	}
	for _, kind := range kinds {
		for _, f := range p.judgeFile(ctx, file, kind.mismatches).Findings {
			if f.Rule.Rule().AsksTheVMCP {
				o.Rule = f.Rule
				o.fail(o.Position, "For %s, %s %s", describeAudiences(kind.audiences), f.Message, f.Remedy)
			}
		}
	}
}

// mismatchedAudiences are those whose lists differ from the prediction in the same way.
type mismatchedAudiences struct {
	mismatches []tooldiff.Mismatch
	audiences  []string
}

func addMismatches(kinds []mismatchedAudiences, mismatches []tooldiff.Mismatch, audience string) []mismatchedAudiences {
	if len(mismatches) == 0 {
		return kinds
	}
	for i := range kinds {
		if slices.Equal(kinds[i].mismatches, mismatches) {
			kinds[i].audiences = append(kinds[i].audiences, audience)
			return kinds
		}
	}
	return append(kinds, mismatchedAudiences{mismatches, []string{audience}})
}

func describeAudiences(names []string) string {
	return fmt.Sprintf("the %s %s", text.Agree(len(names), "audience", "audiences"), text.QuoteAll(names))
}

// mismatchesOf returns the tools that are listed as no reading of the release predicts.
// It passes over the names of tools that collide, since which of those is kept changes with each start.
func mismatchesOf(predicted *engine.Report, claims authz.Claims, listed *catalog.Catalog) ([]tooldiff.Mismatch, error) {
	var common []tooldiff.Mismatch
	for i, reading := range predicted.Readings() {
		tools, err := authz.List(reading.Surface, reading.Policies, claims)
		if err != nil {
			return nil, err
		}
		mismatches := slices.DeleteFunc(tooldiff.Mismatches(tools, listed), func(m tooldiff.Mismatch) bool {
			t := reading.Named(m.Name)
			return t != nil && t.Collision() != nil && !reading.ListFails()
		})
		if i == 0 {
			common = mismatches
		}
		isMismatch := map[string]bool{}
		for _, m := range mismatches {
			isMismatch[m.Name] = true
		}
		common = slices.DeleteFunc(common, func(m tooldiff.Mismatch) bool { return !isMismatch[m.Name] })
	}
	return common, nil
}

// judgeFile runs the engine on the program's file and the stand-ins' tools, for the release that the vMCP is assumed to run on.
func (p *program) judgeFile(ctx context.Context, file *toolhive.VirtualMCPServer, mismatches []tooldiff.Mismatch) engine.Report {
	objects := &store.Store{}
	objects.GiveRelease(p.vmcp.Config.Release.Release)
	objects.Put(file)
	e := &engine.Engine{Lister: p, Offline: true, Mismatches: func(*resolve.Config) []tooldiff.Mismatch { return mismatches }}
	return e.Check(ctx, resolve.VMCP(objects.Namespace(file.Namespace), file))[0]
}

// Catalogs implements engine.Lister, with what the stand-ins list. The file has them in the same order.
func (p *program) Catalogs(_ context.Context, backends []*resolve.Backend, _ time.Duration) []catalog.Catalog {
	catalogs := slices.Repeat([]catalog.Catalog{{Evidence: catalog.Live}}, len(backends))
	for i, b := range p.backends {
		catalogs[i].Tools = b.Catalog.Tools
		catalogs[i].Conversation = conversationOf(b)
	}
	return catalogs
}
