// The lists that a vMCP asks a server for. It loses the tools if any of them fails.

package discovery

import (
	"context"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
)

// A serverList is all that a listing has got from a server.
type serverList struct {
	catalog.Conversation
	pages toolPages
	// unannounced is set if the server has tools that it does not announce.
	unannounced bool
	probe       probe
}

// readLists reads every page of the tools, and the first of each other list. Meta is nil except in the stateless era.
func (c *mcpClient) readLists(ctx context.Context, t transport, announced catalog.Capabilities, meta *requestMeta) (serverList, error) {
	var methods []string
	if announced.Resources {
		methods = append(methods, catalog.ResourcesList)
	}
	if announced.Prompts {
		methods = append(methods, catalog.PromptsList)
	}
	if announced.Resources {
		methods = append(methods, catalog.TemplatesList) // It comes last, since older releases do not ask for it.
	}
	awaitOthers := c.askOtherLists(ctx, t, methods, meta)
	pages, toolsErr := readPages(ctx, t, meta)
	errs := awaitOthers()

	var list serverList
	switch {
	case !announced.Tools:
		// The vMCP asks such a server for no tools. We do, only to say why they are missing.
		return serverList{unannounced: toolsErr == nil && !pages.isEmpty()}, nil
	case toolsErr != nil:
		return list, toolsErr
	}
	list.pages = pages
	for i, err := range errs {
		switch {
		case err == nil, errors.Is(err, errLongReply), errors.Is(err, errOverLimit):
			// A reply that is too long to read is a list, since an error would be short.
		case methods[i] == catalog.TemplatesList && codeOf(err) == codeMethodNotFound:
			// A vMCP takes that for an empty list.
		case mayPass(err):
			return serverList{}, err
		default:
			list.FailedList = methods[i]
			return list, nil
		}
	}
	return list, nil
}

// askOtherLists returns a function that gives the error of each method. Over streamable HTTP
// the requests start at once. On an SSE stream, which has one reader, that function makes them.
func (c *mcpClient) askOtherLists(ctx context.Context, t transport, methods []string, meta *requestMeta) (await func() []error) {
	errs := make([]error, len(methods))
	ask := func(t transport, i int) {
		_, errs[i] = callFor[jsontext.Value](ctx, t, newRequest(methods[i], params{Meta: meta}))
	}
	streamable, concurrent := t.(*streamableTransport)
	if !concurrent {
		return func() []error {
			for i := range methods {
				ask(t, i)
			}
			return errs
		}
	}
	var asking sync.WaitGroup
	for i := range methods {
		beside := streamable.forShortReplies()
		c.track(beside)
		asking.Go(func() { ask(beside, i) })
	}
	return func() []error {
		asking.Wait()
		return errs
	}
}
