package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
	"vmcp-guard.dev/vmcp-guard/internal/limits"
	"vmcp-guard.dev/vmcp-guard/test/record/recording"
)

// garbage matches what Go prints for a missing value or a wrong verb.
var garbage = regexp.MustCompile(`(<|\\u003c)no value|%!`)

// A listedTool is the part of an MCP tool that the lab reads.
type listedTool struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
	Annotations               recording.Hints
}

// A callLog has what backends received during one call of a composite.
type callLog struct {
	mu                 sync.Mutex
	round              int
	received           []string
	wrongType, garbled bool
}

// answerFor returns a backend's handler of calls. It accepts any arguments, and
// answers with a sample of the tool's output schema, or else with text.
func (log *callLog) answerFor(backend string, tools []json.RawMessage) func(string, json.RawMessage) *mcp.CallToolResult {
	byName := map[string]listedTool{}
	for _, text := range tools {
		var tool listedTool
		if json.Unmarshal(text, &tool) == nil {
			byName[tool.Name] = tool
		}
	}
	return func(name string, arguments json.RawMessage) *mcp.CallToolResult {
		log.mu.Lock()
		defer log.mu.Unlock()
		tool := byName[name]
		log.received = append(log.received, fmt.Sprintf("%s.%s%s", backend, name, arguments))
		log.wrongType = log.wrongType || limits.CompileSchema(string(tool.InputSchema)).Refusal(orEmptyObject(arguments)) != ""
		log.garbled = log.garbled || garbage.Match(arguments)
		if tool.OutputSchema == nil {
			text := fmt.Sprint(schema{}.sample(name, log.round))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
		}
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: "done"}},
			StructuredContent: sampleObject(tool.OutputSchema, name, log.round),
		}
	}
}

func orEmptyObject(arguments json.RawMessage) json.RawMessage {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}")
	}
	return arguments
}

// reread converts one of the SDK's values to a type of the lab's.
func reread[T any](value any) (converted T) {
	text, _ := json.Marshal(value) // It was read from JSON.
	_ = json.Unmarshal(text, &converted)
	return converted
}

// call calls a tool once, and returns how that ended, with an account for the terminal.
func (log *callLog) call(ctx context.Context, s *sandbox.Session, tool string, arguments any, round int) (recording.Ending, string) {
	log.mu.Lock()
	log.round = round
	log.received = nil
	log.wrongType, log.garbled = false, false
	log.mu.Unlock()

	reply, err := s.Call(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	result := reread[struct {
		IsError                    bool
		Content, StructuredContent json.RawMessage
	}](reply)

	log.mu.Lock()
	defer log.mu.Unlock()
	sent, _ := json.Marshal(arguments) // The request has just encoded them.
	account := fmt.Sprintf("%s%s called %s", tool, sent, log.received)
	if err != nil {
		return recording.Fails, fmt.Sprintf("%s and failed: %v", account, err)
	}
	account = fmt.Sprintf("%s and gave %s", account, result.Content)
	switch {
	case result.IsError:
		return recording.Fails, account
	case log.wrongType:
		return recording.WrongType, account
	case log.garbled || garbage.Match(result.StructuredContent):
		return recording.Garbled, account
	}
	return recording.OK, account
}
