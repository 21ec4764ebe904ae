package vmcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/surface"
)

// A program is ToolHive's own, running one vMCP. Its tests share the process, and take turns.
type program struct {
	*Runner
	vmcp *judge.Judgement
	// backends are those that have a stand-in.
	backends []*surface.Backend
	// script is that of the test whose turn it is.
	script atomic.Pointer[script]

	// box is nil until the program is needed, and after it has ended or hung.
	box *sandbox.Sandbox
	// startErr is kept, since another start would end the same way.
	startErr error
	// version is what the program calls itself.
	version string
}

func (r *Runner) newProgram(vmcp *judge.Judgement) *program {
	p := &program{Runner: r, vmcp: vmcp}
	p.script.Store(newScript(&test{}))
	for _, b := range vmcp.Backends {
		if b.Catalog.Known() && !b.ServesNothing() {
			p.backends = append(p.backends, b)
		}
	}
	return p
}

// start runs the program, unless it is running.
func (p *program) start(ctx context.Context) error {
	if p.box != nil || p.startErr != nil {
		return p.startErr
	}
	server := sandbox.Server{Config: p.vmcp.Config, Policies: p.vmcp.Policies}
	for _, b := range p.backends {
		server.StandIns = append(server.StandIns, p.standInFor(b))
	}
	ctx, cancel := p.withTimeout(ctx)
	defer cancel()
	p.box, p.startErr = sandbox.Start(ctx, p.Command, server)
	return p.startErr
}

func (p *program) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("%s have passed (see --timeout)", p.Timeout))
}

func (p *program) stop() {
	if p.box != nil {
		p.box.Stop()
	}
	p.box = nil
}

func (p *program) standInFor(b *surface.Backend) sandbox.StandIn {
	standIn := sandbox.StandIn{Name: b.Name, Conversation: conversationOf(b)}
	for _, tool := range b.Catalog.Tools {
		// The backend's own proxy may have renamed it.
		fields := yamlfile.FieldsOf(jsontext.Value(tool.Raw))
		fields["name"], _ = json.Marshal(tool.Name)
		definition, _ := json.Marshal(fields) // They were read from JSON.
		standIn.Tools = append(standIn.Tools, definition)
	}
	standIn.Call = func(tool string, arguments json.RawMessage) *mcp.CallToolResult {
		return p.script.Load().call(b.Name+"."+tool, b.Catalog.Find(tool), arguments)
	}
	return standIn
}

// conversationOf returns how a backend's stand-in talks. A list of no known era is given after a handshake.
func conversationOf(b *surface.Backend) catalog.Conversation {
	conversation := b.Catalog.Conversation
	if conversation.Era != catalog.Stateless {
		conversation.Era = catalog.Handshake
		conversation.OnlyEra = true
	}
	return conversation
}

// A listError is the program's answer to a caller who asked for its tools.
type listError struct{ error }

// visit gives a caller a session and its tool list.
// The error is a listError, or else says why the program could not be asked.
func (p *program) visit(ctx context.Context, caller sandbox.Caller, use func(context.Context, *sandbox.Session, *catalog.Catalog)) error {
	if err := p.start(ctx); err != nil {
		return err
	}
	ctx, cancel := p.withTimeout(ctx)
	defer cancel()
	err := p.converse(ctx, caller, use)
	if trouble := p.box.Trouble(ctx); trouble != nil {
		p.stop()
		return trouble
	}
	if err != nil {
		return listError{err}
	}
	return nil
}

func (p *program) converse(ctx context.Context, caller sandbox.Caller, use func(context.Context, *sandbox.Session, *catalog.Catalog)) error {
	session, err := p.box.Connect(ctx, caller)
	if err != nil {
		return err
	}
	defer session.Close()
	p.version = session.Version()
	tools, err := session.Tools(ctx)
	if err != nil {
		return err
	}
	use(ctx, session, catalogOf(tools))
	return nil
}

// catalogOf keeps the names and hints of a sorted list.
func catalogOf(tools []*mcp.Tool) *catalog.Catalog {
	listed := &catalog.Catalog{Evidence: catalog.Live, Tools: make([]catalog.Tool, len(tools))}
	for i, tool := range tools {
		listed.Tools[i].Name = tool.Name
		annotations, _ := json.Marshal(tool.Annotations)
		_ = json.Unmarshal(annotations, &listed.Tools[i].Hints) // The SDK's hints have the same form as ours.
	}
	return listed
}
