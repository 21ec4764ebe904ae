package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"vmcp-guard.dev/vmcp-guard/authz"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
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
	if t.issuesOwnTokens() {
		t.result.Outcome = recording.Serves
		return nil
	}
	return t.visitAll(ctx, t.connect)
}

// A connector opens a session as a caller. The claims of the anonymous one are nil.
type connector func(context.Context, authz.Claims) (*sandbox.Session, error)

// visitAll lists the tools of a running vmcp as each caller.
func (t *trial) visitAll(ctx context.Context, connect connector) error {
	callers, err := t.callers()
	if err != nil {
		return err
	}
	t.result.Outcome = recording.Serves
	for _, claims := range callers {
		if err := t.visit(ctx, claims, connect); err != nil {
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

// connect is the connector of a vmcp that the operator has configured.
func (t *trial) connect(ctx context.Context, claims authz.Claims) (_ *sandbox.Session, err error) {
	ref := recording.Field[struct{ Name, Audience string }](t.c.Server(), "spec", "incomingAuth", "oidcConfigRef")
	token := ""
	if config := t.c.Find("MCPOIDCConfig", ref.Name); config != nil && claims != nil {
		token, err = t.authority.issuer.Sign(sandbox.Issued(claims, recording.Text(config, "spec", "inline", "issuer"), ref.Audience))
		if err != nil {
			return nil, err
		}
	}
	return sandbox.Connect(ctx, vmcpOrigin+"/mcp", token, sandbox.Caller{})
}

// visit lists the tools as one caller. The first caller also calls the
// composites. An error is vmcp's answer to the client.
func (t *trial) visit(ctx context.Context, claims json.RawMessage, connect connector) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	listings := map[string]int{}
	for name, member := range t.network.members {
		listings[name] = member.Listings()
	}
	s, err := connect(ctx, reread[authz.Claims](claims))
	if err != nil {
		return err
	}
	defer s.Close()
	listed, err := s.Tools(ctx)
	if err != nil {
		return err
	}
	tools := reread[[]listedTool](listed)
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
		if slices.ContainsFunc(t.c.Members(), func(m *unstructured.Unstructured) bool { return m.GetName() == backend }) {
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

func (t *trial) callComposite(ctx context.Context, s *sandbox.Session, tool listedTool) {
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
