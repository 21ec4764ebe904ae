// Package engine is the one way from objects to findings. The webhook, the audit
// and the command line all go through it.
package engine

import (
	"context"
	"fmt"
	"time"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/guardrail"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
	"vmcp-guard.dev/vmcp-guard/toolhive"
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
	// ConfigMaps reads the policies that vMCPs keep in ConfigMaps. If it is nil, those are unverified.
	ConfigMaps ConfigMapReader
	// MaxAge is how long a listing counts as live.
	MaxAge time.Duration
	// Offline lets declared and last known catalogs count as live.
	Offline bool
	// Reread returns a namespace as the API server has it this moment, or its
	// argument if nothing differs or it cannot tell. It may be nil.
	Reread func(context.Context, *store.Namespace) *store.Namespace
	// Mismatches returns where the running vMCP of a configuration differs from the
	// prediction: see Report.Prediction. It may be nil.
	Mismatches func(*resolve.Config) []tooldiff.Mismatch
	// Amend may change the findings of a configuration before they are weighed. It may be nil.
	Amend func(*resolve.Config, []policy.Finding) []policy.Finding
	// Observe is shown the catalogs that checks rest on. It may be nil.
	Observe func([]catalog.Catalog)
}

// A Report is the judgement of one vMCP, or of one object that no vMCP uses.
type Report struct {
	*surface.Surface
	// Policies are its Cedar policies, or nil.
	Policies *authz.Policies
	Findings []policy.Finding
	// Unchecked are the findings that stand for a check that could not be finished,
	// those of rules that are off included. They have no level.
	Unchecked []policy.Finding
	// RulesOff are the rules that the administrator has switched off.
	RulesOff []policy.ID
	// Starts is false if the vMCP would not start, and so serves nothing.
	Starts bool
}

// Configs returns the configurations through which an object is judged: each
// vMCP that rests on it, or else the object alone.
func Configs(ns *store.Namespace, obj toolhive.Object) []*resolve.Config {
	var configs []*resolve.Config
	batch := resolve.NewBatch(ns)
	for _, v := range ns.Users(toolhive.RefTo(obj)) {
		configs = append(configs, batch.VMCP(v))
	}
	if len(configs) == 0 {
		configs = append(configs, resolve.Alone(ns, obj))
	}
	return configs
}

// Check judges configurations as they are, listing all their backends at once.
// Reports are in the order of configs.
func (e *Engine) Check(ctx context.Context, configs ...*resolve.Config) []Report {
	reports := make([]Report, len(configs))
	policies := e.policies(ctx, configs, time.Time{})
	catalogs := e.catalogs(ctx, configs, e.MaxAge)
	for i, config := range configs {
		reports[i] = e.report(surface.Build(config, catalogs[config], e.Offline), policies[config])
	}
	return reports
}

func (e *Engine) report(s *surface.Surface, policies *authz.Policies) Report {
	found, weighing := e.find(policy.Input{Surface: s, Policies: policies})
	report := Report{Surface: s, Policies: policies, Findings: policy.Weigh(found, weighing, &e.Settings), RulesOff: e.Settings.RulesOff(), Starts: true}
	for _, f := range found {
		if f.Unverified() {
			report.Unchecked = append(report.Unchecked, f)
		} else if f.Fatal {
			report.Starts = false
		}
	}
	return report
}

// find runs the rules. It returns their findings, and what is needed to weigh them.
func (e *Engine) find(in policy.Input) ([]policy.Finding, policy.Context) {
	in.Guardrails = e.Guardrails
	if e.Mismatches != nil {
		in.Mismatches = e.Mismatches(in.Surface.Config)
	}
	facts := policy.NewFacts(in)
	found := policy.Find(facts, &e.Settings)
	if e.Amend != nil {
		found = e.Amend(in.Surface.Config, found)
	}
	return found, facts.Context()
}

// catalogs returns the best evidence for each backend of each configuration.
func (e *Engine) catalogs(ctx context.Context, configs []*resolve.Config, maxAge time.Duration) map[*resolve.Config][]catalog.Catalog {
	var backends []*resolve.Backend
	// starts holds where each slice of backends begins in backends. Configurations may share one.
	starts := map[*resolve.Backend]int{}
	for _, config := range configs {
		if len(config.Backends) == 0 {
			continue
		}
		if _, added := starts[&config.Backends[0]]; added {
			continue
		}
		starts[&config.Backends[0]] = len(backends)
		for i := range config.Backends {
			backends = append(backends, &config.Backends[i])
		}
	}
	listed := e.Lister.Catalogs(ctx, backends, maxAge)
	for i, b := range backends {
		listed[i] = bestEvidence(b, listed[i])
	}
	if e.Observe != nil {
		e.Observe(listed)
	}
	byConfig := make(map[*resolve.Config][]catalog.Catalog, len(configs))
	for _, config := range configs {
		if len(config.Backends) > 0 {
			byConfig[config] = listed[starts[&config.Backends[0]]:][:len(config.Backends)]
		}
	}
	return byConfig
}

// bestEvidence falls back on declared tools, and applies what is only proposed.
func bestEvidence(b *resolve.Backend, listed catalog.Catalog) catalog.Catalog {
	proxy := b.ToolConfig.AtProxy()
	if !listed.Known() {
		declared, err := b.Declared()
		if err != nil {
			listed.Reason += fmt.Sprintf(", and its annotation %s %v", toolhive.DeclaredAnnotation, err)
		}
		if err != nil || !declared.Known() {
			return listed
		}
		declared.Reason = listed.Reason
		declared.Unauthorized = listed.Unauthorized
		if proxy.Reflects(declared.Tools) {
			declared.Through = proxy
		}
		listed = declared
	} else if b.Changing && listed.Evidence == catalog.Live {
		listed.Evidence = catalog.LastKnown
		listed.Reason = "this change may alter them"
	}
	return listed.Under(proxy)
}
