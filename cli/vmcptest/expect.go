package vmcptest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// maxShown is how many characters of a value or an error go into a sentence.
const maxShown = 2000

// makeCall makes a test's call, and records how it ended. A refusal by the policies is a failure of the call.
func (o *outcome) makeCall(ctx context.Context, session *sandbox.Session, t *test) {
	params := &mcp.CallToolParams{Name: t.Call}
	if t.Arguments != nil {
		params.Arguments = t.Arguments
	}
	reply, err := session.Call(ctx, params)
	o.wasRefused = err != nil
	switch refusal, hasMessage := errors.AsType[*jsonrpc.Error](err); {
	case hasMessage:
		o.Error = refusal.Message
	case err != nil:
		o.Error = err.Error()
	case reply.IsError:
		o.Error = textOf(reply)
	case reply.StructuredContent != nil:
		o.Output, _ = json.Marshal(reply.StructuredContent) // It was read from JSON.
	default:
		o.Output, _ = jsontext.AppendQuote(nil, textOf(reply)) // It mends bad UTF-8.
	}
	o.Output = jsontext.Value(yamlfile.Canonical(o.Output))
}

func textOf(reply *mcp.CallToolResult) string {
	var parts []string
	for _, content := range reply.Content {
		if part, isText := content.(*mcp.TextContent); isText {
			parts = append(parts, part.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// expectResults fails the test if a call had no result, whatever the composite made of that.
// So does a call that a stand-in refused, unless the test expects a failure.
func (o *outcome) expectResults(t *test) {
	for _, call := range o.Calls {
		given, isGiven := t.results[call.Tool]
		switch {
		case call.Outcome == report.Refused && !t.Fails:
			o.fail(t.child("call").position(), "A call of %s was refused: %s.", text.Quote(call.Tool), text.Cut(call.Refusal, maxShown))
		case call.Outcome != report.NoResult:
		case isGiven:
			o.fail(t.child("results").child(call.Tool).position(), "The test has %s for %s, and it was called more often.", text.Count(len(given.items), "result"), text.Quote(call.Tool))
		default:
			o.fail(t.child("results").position(), "The test has no result for %s, which was called. Add one to results.", text.Quote(call.Tool))
		}
	}
}

// expectQuestions fails the test unless it has one answer for each question. So a confirmation cannot vanish unseen.
func (o *outcome) expectQuestions(t *test) {
	if len(o.Questions) != len(t.answers) {
		o.fail(t.child("answers").position(), "Expected %s, one for each of answers, but the caller was asked %d.", text.Count(len(t.answers), "question"), len(o.Questions))
	}
}

func (o *outcome) expectCalls(t *test, fixed order) {
	if t.calls == nil {
		return
	}
	at := t.child("calls")
	partners := pair(t.calls, o.Calls)
	for i, want := range t.calls {
		if !slices.Contains(partners, i) {
			o.fail(at.at(i).position(), "Expected the call %s, which was not made.", text.Cut(want.String(), maxShown))
		}
	}
	for i, call := range o.Calls {
		if partners[i] == unpaired {
			o.fail(at.position(), "Did not expect the call %s %s.", call.Tool, text.Cut(string(call.Arguments), maxShown))
		}
	}
	if earlier, later, found := fixed.firstOutOfOrder(o.Calls, partners); found {
		o.fail(at.at(later).position(), "Expected the call %s after %s, but dependsOn puts it first.", t.calls[later], t.calls[earlier])
	}
}

func (o *outcome) expectEnding(t *test) {
	failed := len(o.Output) == 0
	switch {
	case t.Fails && !failed:
		o.fail(t.child("fails").position(), "Expected the call of %s to fail, but it succeeded.", text.Quote(t.Call))
	case !t.Fails && failed:
		o.fail(t.child("call").position(), "Expected the call of %s to succeed, but it failed.", text.Quote(t.Call))
	case o.wasRefused && len(t.results) > 0 && t.calls == nil:
		o.fail(t.child("fails").position(), "The call of %s was refused before any step ran, so the results were not used. Check the claims, or add calls: [] if that is meant.", text.Quote(t.Call))
	case t.Output != nil && !yamlfile.Same(t.Output, o.Output):
		o.fail(t.child("output").position(), "Expected the output %s, but got %s.", text.Cut(string(t.Output), maxShown), text.Cut(string(o.Output), maxShown))
	}
}
