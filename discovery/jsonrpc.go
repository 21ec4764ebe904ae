package discovery

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

const (
	codeMethodNotFound     = -32601
	codeHeaderMismatch     = -32020
	codeMissingCapability  = -32021
	codeUnsupportedVersion = -32022
	// maxServerRequests bounds the pings and the like that a server may send in place of one answer.
	maxServerRequests = 100
)

// A transport carries JSON-RPC messages to one server.
type transport interface {
	// call sends a request, and returns its result.
	call(ctx context.Context, request *outgoing) (jsontext.Value, error)
	// send sends a notification or a response.
	send(ctx context.Context, msg *outgoing) error
	// setVersion names the protocol version of the messages that follow.
	setVersion(version string)
	// close ends the session, if there is one.
	close(ctx context.Context)
}

// An outgoing message is a request, a notification or a response.
type outgoing struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  *params        `json:"params,omitzero"`
	Result  *struct{}      `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

// An incoming message is a request, a notification or a response.
type incoming struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
	Error  *rpcError      `json:"error"`
}

type rpcError struct {
	Code    int64  `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return fmt.Sprintf("JSON-RPC error %d: %s", e.Code, e.Message) }

// newRequest gives the request a large random id. ToolHive's SSE proxy sends each
// answer of a stdio server to all its clients, so with a small id another client
// would take our answer for its own, and we would take theirs.
func newRequest(method string, p params) *outgoing {
	id := 1<<30 + rand.Int64N(1<<30) //nolint:gosec // The id must be unusual, not secret.
	return &outgoing{Version: "2.0", ID: strconv.AppendInt(nil, id, 10), Method: method, Params: &p}
}

// A pendingCall picks the answer to one request out of all that a server sends.
type pendingCall struct {
	request   *outgoing
	transport transport
	// sharedStream is set if the messages may be meant for other clients.
	sharedStream bool

	serverRequests int
}

// receive reads one message or a batch. It returns nil and no error if the
// answer is not among them.
func (c *pendingCall) receive(ctx context.Context, data []byte) (jsontext.Value, error) {
	messages, err := decodeMessages(data)
	if err != nil {
		return nil, err
	}
	for _, msg := range messages {
		hasID := len(msg.ID) > 0 && msg.ID.Kind() != 'n'
		switch {
		case msg.Method != "" && hasID:
			if err := c.answerServer(ctx, msg); err != nil {
				return nil, err
			}
		case msg.Error != nil && (c.isAnswer(msg) || !hasID && !c.sharedStream):
			return nil, msg.Error
		case msg.Result != nil && c.isAnswer(msg):
			return msg.Result, nil
		}
	}
	return nil, nil
}

func (c *pendingCall) isAnswer(msg incoming) bool { return bytes.Equal(msg.ID, c.request.ID) }

// answerServer answers a ping, and refuses any other request that is surely ours.
// On a shared stream, a refusal would reach the server before the real client's answer.
func (c *pendingCall) answerServer(ctx context.Context, request incoming) error {
	c.serverRequests++
	if c.serverRequests > maxServerRequests {
		return unreachable("it keeps sending requests of its own")
	}
	answer := &outgoing{Version: "2.0", ID: request.ID}
	switch {
	case request.Method == "ping":
		answer.Result = &struct{}{}
	case c.sharedStream:
		return nil
	default:
		answer.Error = &rpcError{Code: codeMethodNotFound, Message: "Method not found"}
	}
	return c.transport.send(ctx, answer)
}

// decodeMessages reads one message, or a batch as revision 2025-03-26 allows.
func decodeMessages(data []byte) ([]incoming, error) {
	if jsontext.Value(data).Kind() != '[' {
		var msg incoming
		err := json.Unmarshal(data, &msg, jsonutil.Lenient)
		return []incoming{msg}, err
	}
	var messages []incoming
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsonutil.Lenient)
	_, _ = decoder.ReadToken() // It is the opening bracket.
	for decoder.PeekKind() != ']' {
		var msg incoming
		if err := json.UnmarshalDecode(decoder, &msg); err != nil {
			return nil, err
		}
		if len(msg.ID) > 0 {
			messages = append(messages, msg)
		}
		if len(messages) > maxServerRequests {
			return nil, unreachable("it sends a batch of over %d messages", maxServerRequests)
		}
	}
	return messages, nil
}
