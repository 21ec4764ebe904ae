package vmcptest

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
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
	// unused has the results that each tool with a list has yet to give.
	unused map[string][]unusedResult
}

// An unusedResult is an item of a list of results.
type unusedResult struct {
	result
	// arguments are those of the tool's expected call at the same position, if the test has one.
	arguments map[string]string
}

func newScript(t *test) *script {
	s := &script{test: t, unused: map[string][]unusedResult{}}
	for tool, given := range t.results {
		expected := slices.DeleteFunc(slices.Clone(t.calls), func(c expectedCall) bool { return c.Tool != tool })
		for i, item := range given.items {
			next := unusedResult{result: item}
			if i < len(expected) {
				next.arguments = canonical(yamlfile.Fields(expected[i].Arguments))
			}
			s.unused[tool] = append(s.unused[tool], next)
		}
	}
	return s
}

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
	} else if next, exists := s.resultFor(call); exists {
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

// resultFor takes the first result whose expected call fits, or else the first of all.
// So calls that run at once get the same results in whichever order they arrive.
func (s *script) resultFor(call report.TestCall) (result, bool) {
	unused := s.unused[call.Tool]
	if len(unused) == 0 {
		return result{}, false
	}
	sent := canonical(yamlfile.FieldsOf(call.Arguments))
	position := max(slices.IndexFunc(unused, func(r unusedResult) bool { return includes(sent, r.arguments) }), 0)
	next := unused[position].result
	if !s.test.results[call.Tool].repeats {
		s.unused[call.Tool] = slices.Delete(unused, position, position+1)
	}
	return next, true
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
