// Who can call what through one vMCP.

package report

import (
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/engine"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/surface"
	"vmcp-guard.dev/vmcp-guard/tooldiff"
)

// An Exposure is who can call what through one vMCP.
type Exposure struct {
	Server  `json:",inline"`
	Outcome Availability `json:"outcome"`
	// Complete is false if there are doubts, or if a part of the files was not read.
	Complete bool `json:"complete"`
	// Doubts are sentences about what could make the rest wrong.
	Doubts []string `json:"doubts,omitempty"`
	Login  Login    `json:"login"`
	// Authorized is set if it has Cedar policies.
	Authorized bool `json:"authorized"`
	// OtherClaims are those that the policies test beside groups and roles.
	OtherClaims []string `json:"otherClaims,omitempty"`
	// UnmetPermits are the policies that permit only callers who are none of the audiences.
	UnmetPermits []string `json:"unmetPermits,omitempty"`
	// Images has the image of each backend that runs one, by the backend's name.
	Images    map[string]string `json:"images"`
	Audiences []Audience        `json:"audiences"`
	// Ungranted are the tools that are served, and that no audience can call.
	Ungranted      []UngrantedTool `json:"ungranted,omitempty"`
	HiddenBackends []HiddenBackend `json:"hiddenBackends,omitempty"`

	surface *surface.Surface
	// tools are sorted by name.
	tools []*ExposedTool
}

// An Audience is one caller, with the tools that it can call.
type Audience struct {
	Name   string        `json:"name"`
	Claims authz.Claims  `json:"claims"`
	Tools  []GrantedTool `json:"tools"`
}

// unknownAudience stands for every caller, and has every tool, where the policies cannot be evaluated.
const unknownAudience = "unknown"

// An ExposedTool is one that a vMCP serves.
type ExposedTool struct {
	Name    string   `json:"name"`
	Type    ToolType `json:"type"`
	Backend string   `json:"backend,omitzero"`
	OwnName string   `json:"ownName,omitzero"`
	Image   string   `json:"image,omitzero"`
	// Runs has "<backend>.<own name>" for each tool that a composite's steps call. It is nil for any other tool.
	Runs []string `json:"runs,omitzero"`

	// reach are the backend tools that a call reaches, and grants are in the order of the audiences.
	reach  []*surface.Tool
	grants []authz.Grant
	// otherCallers is set if no audience can call it, and yet some caller may.
	otherCallers bool
}

// A GrantedTool is one that an audience can call.
type GrantedTool struct {
	*ExposedTool `json:",inline"`
	// Listed is false if tools/list does not show it to the audience.
	Listed bool `json:"listed"`
	// ByArguments is set if the policies may refuse a call for its arguments.
	ByArguments bool `json:"dependsOnArguments,omitzero"`
}

// An UngrantedTool is one that no audience can call.
type UngrantedTool struct {
	*ExposedTool `json:",inline"`
	// OtherCallers is set if a caller with other claims, or in several groups, may be able to.
	OtherCallers bool `json:"otherCallers"`
}

// NewExposure describes a vMCP, with the doubts that its tools and policies raise. The caller sets Complete.
// Unless the glob is empty, it leaves out the tools that this does not find.
func NewExposure(server Server, r *engine.Report, extra []authz.Audience, glob surface.Glob) Exposure {
	e := Exposure{
		Server: server, Outcome: availabilityOf(r.Surface, r.Starts), Login: LoginOf(r.Config), Authorized: r.Policies != nil,
		OtherClaims: r.Policies.OtherClaims(), Images: imagesOf(r.Surface), surface: r.Surface,
	}
	var served []surface.Served
	if e.Outcome == Serves {
		e.HiddenBackends = hiddenBackendsOf(r.Surface, r.Policies)
		for _, t := range tooldiff.Tools(r.Surface) {
			if glob == "" || glob.Finds(t.Served) {
				served = append(served, t.Served)
				e.tools = append(e.tools, expose(t))
			}
		}
	} else {
		e.doubt("It %s as it is written, so no tool is shown. An earlier version may still be running.", e.Outcome.phrase())
	}
	e.doubtUnknownLists()
	audiences := r.Policies.Audiences(extra)
	e.UnmetPermits = r.Policies.UnmetPermits(audiences)
	if err := e.authorize(r.Policies, audiences, served); err != nil {
		e.doubt("Who can call its tools is not known, since %v.", err)
		_ = e.authorize(nil, []authz.Audience{{Name: unknownAudience, Claims: authz.Claims{}}}, served) // Nil policies cannot fail.
	}
	e.findUngranted(r.Policies, served)
	e.doubtUnknownEras()
	return e
}

func expose(t tooldiff.Tool) *ExposedTool {
	exposed := &ExposedTool{Name: t.Name, Type: BuiltIn, reach: slices.Collect(surface.Reach([]surface.Served{t.Served}))}
	switch {
	case t.Tool != nil:
		exposed.Type = FromBackend
		exposed.Backend = t.Tool.Backend.Name
		exposed.OwnName = t.Tool.Listed.Name
		exposed.Image = imageOf(t.Tool.Backend)
	case t.Composite != nil:
		exposed.Type = Composite
		exposed.Runs = []string{}
		for _, step := range exposed.reach {
			exposed.Runs = append(exposed.Runs, step.Origin())
		}
	}
	return exposed
}

// authorize sets the audiences, and the grants of each tool. It changes nothing if it fails.
func (e *Exposure) authorize(policies *authz.Policies, audiences []authz.Audience, served []surface.Served) error {
	grants := make([][]authz.Grant, len(audiences))
	for i, audience := range audiences {
		var err error
		if grants[i], err = policies.Grants(audience.Claims, served); err != nil {
			return err
		}
	}
	for i, audience := range audiences {
		granted := Audience{Name: audience.Name, Claims: audience.Claims}
		for j, grant := range grants[i] {
			tool := e.tools[j]
			tool.grants = append(tool.grants, grant)
			if grant.Callable {
				granted.Tools = append(granted.Tools, e.granted(tool, grant))
			}
		}
		e.Audiences = append(e.Audiences, granted)
	}
	return nil
}

func (e *Exposure) granted(tool *ExposedTool, grant authz.Grant) GrantedTool {
	behindOptimizer := e.surface.Config.Optimizer && tool.Name != surface.CallTool && tool.Name != surface.FindTool
	return GrantedTool{ExposedTool: tool, Listed: grant.Listed && !behindOptimizer, ByArguments: grant.ByArguments}
}

func isCallable(grant authz.Grant) bool { return grant.Callable }

func (e *Exposure) findUngranted(policies *authz.Policies, served []surface.Served) {
	if policies == nil || policies.Err() != nil {
		return
	}
	prober := policies.Prober()
	for i, tool := range e.tools {
		if !slices.ContainsFunc(tool.grants, isCallable) {
			tool.otherCallers = prober.Callable(policies.ToolOf(served[i])) || prober.DependsOnEra(served[i].Tool) || prober.Exhausted()
			e.Ungranted = append(e.Ungranted, UngrantedTool{ExposedTool: tool, OtherCallers: tool.otherCallers})
		}
	}
}

func (e *Exposure) doubt(format string, args ...any) {
	e.Doubts = append(e.Doubts, fmt.Sprintf(format, args...))
}

func (e *Exposure) doubtUnknownLists() {
	var names []string
	for _, b := range e.surface.Backends {
		if !b.Catalog.Known() && e.surface.Matters(b) {
			names = append(names, b.Name)
		}
	}
	if len(names) > 0 {
		e.doubt("It may expose any tool of %s, whose tools are unknown.", quoteEach(names))
	}
}

func (e *Exposure) doubtUnknownEras() {
	var names []string
	for _, tool := range e.tools {
		if slices.ContainsFunc(tool.grants, func(grant authz.Grant) bool { return grant.ByEra }) {
			names = append(names, tool.Backend)
		}
	}
	if len(names) > 0 {
		e.doubt("Who can call the tools of %s depends on the revision of MCP that is spoken there, which is not known. Whoever can under any revision is shown.",
			quoteEach(text.Distinct(names)))
	}
}

// notes returns the sentences about it that cast no doubt, other than those on its evidence.
func (e *Exposure) notes() []string {
	var notes []string
	if len(e.OtherClaims) > 0 {
		notes = append(notes, fmt.Sprintf("Its policies also test the %s %s, so other callers may get other tools. Add such callers to audiences in .vmcp-guard.yaml.",
			text.Agree(len(e.OtherClaims), "claim", "claims"), quoteEach(e.OtherClaims)))
	}
	if len(e.UnmetPermits) > 0 && len(e.OtherClaims) == 0 {
		notes = append(notes, fmt.Sprintf("No audience meets %s, so a caller in several groups may get further tools. Add such callers to audiences in .vmcp-guard.yaml.",
			strings.Join(e.UnmetPermits, ", ")))
	}
	if e.Outcome == Serves && e.surface.Config.Optimizer {
		notes = append(notes, fmt.Sprintf("Clients are shown only %s and %s, and reach the other tools through them.", surface.FindTool, surface.CallTool))
	}
	if e.Outcome == Serves && e.surface.Config.CodeMode {
		notes = append(notes, fmt.Sprintf("A script given to %s can call the tools that its caller is shown, under the same policies.", surface.ScriptTool))
	}
	return append(notes, describeHidden(e.HiddenBackends)...)
}
