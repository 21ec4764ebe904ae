package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// A trial is the run of one case.
type trial struct {
	*Lab
	c       *recording.Case
	network *network
	result  *recording.Runtime
}

func (l *Lab) newTrial(c *recording.Case) *trial {
	return &trial{Lab: l, c: c, network: newNetwork(l.authority), result: &recording.Runtime{}}
}

func (t *trial) note(lines ...string) { t.result.Log = append(t.result.Log, lines...) }

// observe runs vmcp, lists its tools as each caller, and calls its composites.
// watched is the number of backends that vmcp's watcher will see.
func (t *trial) observe(ctx context.Context, c *container, watched int) error {
	vmcp, err := c.start(ctx, t.image)
	if err != nil {
		return err
	}
	defer vmcp.stop()
	defer func() { t.note(vmcp.complaints("")...) }()

	ready, err := c.awaitReady(ctx, vmcp, watched)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, strings.Join(vmcp.complaints(""), "\n"))
	}
	if !ready {
		t.result.Outcome = recording.WontStart
		return nil
	}
	callers, err := t.callers()
	if err != nil {
		return err
	}
	t.result.Outcome = recording.Serves
	for _, claims := range callers {
		token, err := t.tokenFor(claims)
		if err != nil {
			return err
		}
		if err := t.visit(ctx, claims, token); err != nil {
			t.result.Outcome = recording.ListFails
			t.note(err.Error())
			break
		}
	}
	return nil
}

// callers returns the claims of each caller. Those of the anonymous one are null.
func (t *trial) callers() ([]json.RawMessage, error) {
	server := t.c.Server()
	if text := server.GetAnnotations()[recording.CallerClaims]; text != "" {
		var callers []json.RawMessage
		err := json.Unmarshal([]byte(text), &callers)
		return callers, err
	}
	switch {
	case len(t.c.Claims) > 0:
		return t.c.Claims, nil
	case recording.Text(server, "spec", "incomingAuth", "type") == "oidc":
		return []json.RawMessage{json.RawMessage(`{"sub":"someone"}`)}, nil
	}
	return []json.RawMessage{json.RawMessage("null")}, nil
}

func (t *trial) tokenFor(claims json.RawMessage) (bearer, error) {
	ref := recording.Field[struct{ Name, Audience string }](t.c.Server(), "spec", "incomingAuth", "oidcConfigRef")
	config := t.c.Find("MCPOIDCConfig", ref.Name)
	if config == nil || string(claims) == "null" {
		return "", nil
	}
	token, err := t.authority.token(recording.Text(config, "spec", "inline", "issuer"), ref.Audience, claims)
	return bearer(token), err
}

// visit lists the tools as one caller. The first caller also calls the
// composites. An error is vmcp's answer to the client.
func (t *trial) visit(ctx context.Context, claims json.RawMessage, token bearer) error {
	if t.issuesOwnTokens() {
		return nil
	}
	listings := map[string]int{}
	for name, member := range t.network.members {
		listings[name] = member.Listings()
	}
	s, err := openSession(ctx, token)
	if err != nil {
		return err
	}
	defer s.conn.Close()
	tools, err := s.listTools(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(tools, func(a, b listedTool) int { return cmp.Compare(a.Name, b.Name) })
	caller := recording.Caller{Claims: claims, Tools: []string{}}
	for _, tool := range tools {
		caller.Tools = append(caller.Tools, tool.Name)
	}
	t.result.Callers = append(t.result.Callers, caller)
	if len(t.result.Callers) > 1 {
		return nil
	}

	for _, name := range slices.Sorted(maps.Keys(listings)) {
		if t.network.members[name].Listings() == listings[name] {
			t.result.Unlisted = append(t.result.Unlisted, name)
		}
	}
	t.result.Tools = map[string]recording.Tool{}
	for _, tool := range tools {
		served := recording.Tool{Hints: tool.Annotations}
		backend, _, _ := strings.Cut(tool.Description, "/")
		if t.network.members[backend] != nil {
			served.From = tool.Description
		}
		// A backend's tool may have taken a composite's name.
		if slices.Contains(t.c.Composites(), recording.Composite{Name: tool.Name, Description: tool.Description}) {
			served.From = "composite"
			t.callComposite(ctx, s, tool)
		}
		t.result.Tools[tool.Name] = served
	}
	return nil
}

// issuesOwnTokens reports whether only the vMCP's own auth server, or the
// cluster, issues the tokens that it accepts. Such a vMCP is started, and not listed.
func (t *trial) issuesOwnTokens() bool {
	server := t.c.Server()
	if recording.Text(server, "spec", "incomingAuth", "type") != "oidc" {
		return false
	}
	config := t.c.Find("MCPOIDCConfig", recording.Text(server, "spec", "incomingAuth", "oidcConfigRef", "name"))
	return recording.Has(server, "spec", "authServerConfig") || !recording.Has(config, "spec", "inline")
}

func (t *trial) callComposite(ctx context.Context, s *session, tool listedTool) {
	t.result.Called = append(t.result.Called, tool.Name)
	seen := map[recording.Ending]bool{}
	for round := range recording.CallsEach {
		arguments := sampleObject(tool.InputSchema, "params", round)
		if given := t.c.Server().GetAnnotations()[recording.CallArguments]; given != "" {
			arguments = json.RawMessage(given)
		}
		ending, account := t.network.calls.call(ctx, s, tool.Name, arguments, round)
		t.result.Calls = append(t.result.Calls, ending)
		if !seen[ending] {
			t.note(string(ending) + ": " + account)
		}
		seen[ending] = true
	}
}
