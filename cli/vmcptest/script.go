package vmcptest

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/report"
	"vmcp-guard.dev/vmcp-guard/internal/limits"
)

// A script plays the backends and the caller for one test, and records what they are asked.
// It is safe for concurrent use.
type script struct {
	test *test

	mu        sync.Mutex
	calls     []report.TestCall
	questions []report.TestQuestion
	// used counts the results that each tool has given.
	used map[string]int
}

func newScript(t *test) *script { return &script{test: t, used: map[string]int{}} }

// call answers a call of a tool, which is named as <backend>.<own name>. Listed is nil if the backend has no such tool.
func (s *script) call(tool string, listed *catalog.Tool, arguments json.RawMessage) *mcp.CallToolResult {
	call := report.TestCall{Tool: tool, Arguments: jsontext.Value("{}"), Outcome: report.Answered}
	if written := jsontext.Value(arguments).Clone(); written.Kind() == jsontext.KindBeginObject && written.Compact() == nil {
		call.Arguments = written
	}
	if listed == nil {
		call.Refusal = "the backend has no such tool"
	} else if listed.Definition.InputSchema != "" {
		schema := limits.CompileSchema(listed.Definition.InputSchema)
		call.Refusal = schema.Refusal(call.Arguments)
		call.Unchecked = schema == nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	var reply result
	if call.Refusal != "" {
		call.Outcome = report.Refused
		reply.Error = new("invalid arguments: " + call.Refusal)
	} else if next, exists := s.nextResult(tool); exists {
		reply = next
	} else {
		call.Outcome = report.NoResult
		reply.Error = new("the test has no result for this call")
	}
	if call.Outcome == report.Answered && reply.Error != nil {
		call.Outcome = report.GaveError
	}
	s.calls = append(s.calls, call)
	return reply.toMCP()
}

func (s *script) nextResult(tool string) (result, bool) {
	given := s.test.results[tool]
	position := s.used[tool]
	if position >= len(given.items) {
		return result{}, false
	}
	if !given.repeats {
		s.used[tool]++
	}
	return given.items[position], true
}

// toMCP gives structured content as text too, as MCP asks of a server.
func (r result) toMCP() *mcp.CallToolResult {
	reply := &mcp.CallToolResult{IsError: r.Error != nil, Content: []mcp.Content{}}
	if r.Structured != nil {
		reply.StructuredContent = json.RawMessage(r.Structured)
	}
	switch {
	case r.Error != nil:
		reply.Content = append(reply.Content, &mcp.TextContent{Text: *r.Error})
	case r.Text != nil:
		reply.Content = append(reply.Content, &mcp.TextContent{Text: *r.Text})
	case r.Structured != nil:
		reply.Content = append(reply.Content, &mcp.TextContent{Text: string(r.Structured)})
	}
	return reply
}

// answer cancels a question for which the test has no answer.
func (s *script) answer(question string) *mcp.ElicitResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := report.TestQuestion{Message: question, After: len(s.calls)}
	reply := &mcp.ElicitResult{Action: cancel}
	if position := len(s.questions); position < len(s.test.answers) {
		given := s.test.answers[position]
		asked.Answer = given.action
		reply.Action = given.action
		_ = json.Unmarshal(given.content, &reply.Content) // It is an object, or absent.
	}
	s.questions = append(s.questions, asked)
	return reply
}

// record returns what has been asked so far.
func (s *script) record() ([]report.TestCall, []report.TestQuestion) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls), slices.Clone(s.questions)
}

func (c expectedCall) String() string {
	if c.Arguments == nil {
		return c.Tool
	}
	written, _ := json.Marshal(c.Arguments) // They were read from JSON.
	return fmt.Sprintf("%s %s", c.Tool, written)
}
