// Package engine is the one way from objects to findings. The webhook, the audit
// and the command line all go through it.
package engine

import (
	"context"
	"time"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
	"vmcp-guard.dev/vmcp-guard/toolhive/store"
)

// A Lister knows what backends list.
type Lister interface {
	// Catalogs returns one catalog for each backend, in order, by the time that
	// ctx ends. It lists again those that are older than maxAge. A backend that it
	// has no list for is pending or unreachable: the engine tries the declared tools.
	Catalogs(ctx context.Context, backends []*resolve.Backend, maxAge time.Duration) []catalog.Catalog
}

// An Engine judges objects. It is safe for concurrent use.
type Engine struct {
	Lister   Lister
	Settings policy.Settings
	// Guardrails are the administrator's own limits. It may be nil.
	Guardrails *guardrail.Set
	// Cache holds verdicts of guardrails, and is all that one check or review leaves to the next,
	// other than the Lister's tool lists. It changes no answer. Nil switches it off.
	Cache *guardrail.Cache
	// ConfigMaps reads the policies that vMCPs keep in ConfigMaps. If it is nil, those are unverified.
	ConfigMaps ConfigMapReader
	// MaxAge is how long a listing counts as live.
	MaxAge time.Duration
	// Offline lets declared and last known catalogs count as live.
	Offline bool
	// Mismatches returns where the running vMCP of a configuration differs from the
	// prediction: see Report.Prediction. It may be nil.
	Mismatches func(*resolve.Config) []tooldiff.Mismatch
	// Amend may change what Check finds in a configuration, before it is weighed. Rerun
	// judges a variant of the configuration on the same tool lists. Amend may be nil.
	Amend func(config *resolve.Config, found []policy.Found, rerun func(*resolve.Config) []policy.Found) []policy.Found
	// Reread returns a namespace as the API server has it this moment, or its
	// argument if nothing differs or it cannot tell. It may be nil.
	Reread func(context.Context, *store.Namespace) *store.Namespace
	// Observe is shown the catalogs that checks rest on. It may be nil.
	Observe func([]catalog.Catalog)
}

// A Report is the judgement of one vMCP, or of one object that no vMCP uses.
type Report struct {
	*surface.Surface
	// Policies are its Cedar policies, or nil.
	Policies *authz.Policies
	Findings []policy.Weighed
	// Unchecked are the findings that stand for a check that could not be finished,
	// those of rules that are off included.
	Unchecked []policy.Found
	// RulesOff are the rules that the administrator has switched off.
	RulesOff []policy.ID
	// Starts is false if the vMCP would not start, and so serves nothing.
	Starts bool
	// Disputed are the names, sorted, whose tools differ between the two readings of its release.
	Disputed []string
	// Older is the vMCP under the older reading of its release. It is nil if nothing rests on the reading.
	Older *Reading
}

// A Reading is what a vMCP serves, and to whom, under one reading of its release.
type Reading struct {
	*surface.Surface
	Policies *authz.Policies
}

// Readings returns each way in which the vMCP may behave, the newest first.
func (r *Report) Readings() []Reading {
	readings := []Reading{{r.Surface, r.Policies}}
	if r.Older != nil {
		readings = append(readings, *r.Older)
	}
	return readings
}

// NotChecked returns the parts of the vMCP that no rule covers. They are no findings.
func (r *Report) NotChecked() []*crd.Part { return r.Config.Account().NotChecked() }

// Check judges configurations as they are, listing all their backends at once.
// Reports are in the order of configs.
func (e *Engine) Check(ctx context.Context, configs ...*resolve.Config) []Report {
	evidence := e.NewEvidence()
	evidence.ReadConfigMaps(ctx, configs, time.Time{})
	evidence.List(ctx, BackendsOf(configs), e.MaxAge)
	evidence.ListForOldPins(ctx, configs, e.MaxAge)
	reports := make([]Report, len(configs))
	for i, config := range configs {
		reports[i] = e.report(config, evidence)
	}
	return reports
}

func (e *Engine) report(config *resolve.Config, evidence *Evidence) Report {
	in := evidence.Input(config)
	found := evidence.Find(in)
	if e.Amend != nil {
		found = e.Amend(config, found, func(variant *resolve.Config) []policy.Found {
			return evidence.Find(evidence.InputLike(variant, config))
		})
	}
	report := Report{
		Surface: in.Surface, Policies: in.Policies, RulesOff: e.Settings.RulesOff(), Starts: true,
		Findings: e.Weigher(in.Config).WeighAll(found),
	}
	if in.Config.Release.Guessed() {
		older := evidence.inputLeaning(in.Surface, release.Older)
		report.Older = &Reading{older.Surface, older.Policies}
		report.Disputed = disputed(in, older)
	}
	for _, f := range found {
		if f.Unverified() {
			report.Unchecked = append(report.Unchecked, f)
		} else if f.Fatal {
			report.Starts = false
		}
	}
	return report
}

// Weigher returns what gives levels to the findings of a configuration.
func (e *Engine) Weigher(config *resolve.Config) policy.Weigher {
	return e.Settings.Weigher(config.Namespace.Name, config.Objects)
}
