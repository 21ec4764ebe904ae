package discovery

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// MaxPages bounds one listing.
const MaxPages = 1000

// toolPages are a whole tool list as it was sent. They are decoded only at the
// end, so a listing that waits for its server holds no more than it has read.
type toolPages []jsontext.Value

type listToolsResult struct {
	Tools      jsontext.Value `json:"tools"`
	ResultType string         `json:"resultType"`
	NextCursor string         `json:"nextCursor"`
}

// readPages follows the cursor until it is absent or empty, as a vMCP does in both eras.
func readPages(ctx context.Context, t transport, meta *requestMeta) (toolPages, error) {
	var pages toolPages
	cursor := ""
	seen := map[string]bool{}
	for {
		page, err := callFor[listToolsResult](ctx, t, newRequest("tools/list", params{Cursor: cursor, Meta: meta}))
		if err != nil {
			return nil, err
		}
		if page.Tools == nil {
			return nil, fmt.Errorf("tools/list: the result has no key \"tools\": %w", catalog.ErrMalformed)
		}
		if meta != nil && page.ResultType != completeResult {
			return nil, unreachable("its tool list lacks the resultType that MCP %s requires", statelessVersion)
		}
		pages = append(pages, page.Tools)

		cursor = page.NextCursor
		switch {
		case cursor == "":
			return pages, nil
		case seen[cursor]:
			return nil, unreachable("it repeats a page cursor, so its tool list never ends")
		case len(pages) == MaxPages:
			return nil, unreachable("its tool list is over the limit of %d pages", MaxPages)
		}
		seen[cursor] = true
	}
}

// isEmpty reports whether no page holds a tool.
func (p toolPages) isEmpty() bool {
	return !slices.ContainsFunc(p, func(array jsontext.Value) bool { return bytes.ContainsRune(array, '{') })
}

// A pagesSum is a hash of a tool list as it was sent.
type pagesSum [sha256.Size]byte

func (p toolPages) sum() pagesSum {
	h := sha256.New()
	for _, array := range p {
		h.Write(array)
	}
	return pagesSum(h.Sum(nil))
}

// A decodedList is what some pages decode to.
type decodedList struct {
	of    pagesSum
	tools []catalog.Tool
	notes []string
}

// decodeUnlessSame returns last if that came from the very same pages, as most listings do.
func (p toolPages) decodeUnlessSame(last decodedList, keepRaw bool) (decodedList, error) {
	sum := p.sum()
	if sum == last.of {
		return last, nil
	}
	tools, notes, err := p.decode(keepRaw)
	return decodedList{of: sum, tools: tools, notes: notes}, err
}

func (p toolPages) decode(keepRaw bool) (tools []catalog.Tool, notes []string, err error) {
	list := catalog.List{KeepRaw: keepRaw}
	for _, array := range p {
		if err := json.Unmarshal(array, &list, jsonutil.Lenient); err != nil {
			return nil, nil, fmt.Errorf("%w: %w", catalog.AsListError(err), err)
		}
	}
	tools, notes = list.Finish()
	return tools, notes, nil
}
