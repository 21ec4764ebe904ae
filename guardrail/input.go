package guardrail

import (
	"cmp"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// An input is the variables of one vMCP. It evaluates expressions on them, through the cache.
type input struct {
	cache  *Cache
	server Server
	tools  []Tool
	// serverSum and toolsSum are for the cache's keys.
	serverSum, toolsSum uint64
	batches             []batch
}

// A batch is some neighbouring tools of one backend, or some composites. Most
// vMCPs have the same batches as others, and as they had at their last review.
type batch struct {
	start, end int
	sum        uint64
}

// batchSize is the most tools that verdict.failed has bits for.
const batchSize = 64

// A verdict is the evaluation of one expression for a server, or for each tool of a batch.
type verdict struct {
	// failed has a bit for each evaluation that did not end in true.
	failed uint64
	// err is ErrTooCostly, or else the first error.
	err  error
	cost int
}

func (v verdict) holds() bool { return v.failed == 0 }

func newInput(cache *Cache, server Server, tools []Tool) *input {
	in := &input{cache: cache, server: server, tools: tools, serverSum: cache.sumOfServer(&server)}
	for start := 0; start < len(tools); {
		end := start + 1
		for end < len(tools) && end-start < batchSize && tools[end].Backend == tools[start].Backend {
			end++
		}
		in.batches = append(in.batches, batch{start, end, cache.sumOfTools(tools[start:end])})
		start = end
	}
	in.toolsSum = cache.sumOfBatches(in.batches)
	return in
}

// keyOf covers each variable that an expression names. The batch is zero for an expression about the server.
func (in *input) keyOf(e *expression, b batch) cacheKey {
	key := cacheKey{expression: e, batch: b.sum}
	if e.readsServer {
		key.server = in.serverSum
	}
	if e.readsTools {
		key.tools = in.toolsSum
	}
	return key
}

// ofServer evaluates a match or server expression. An absent one holds.
func (in *input) ofServer(e *expression) verdict {
	if e == nil {
		return verdict{}
	}
	return in.cache.get(in.keyOf(e, batch{}), func() verdict { return in.newRun().evaluate(e, nil) })
}

// ofEachTool returns the positions of the tools for which a tool expression does not hold, and
// the first error. It stops with ErrTooCostly at the batch that takes the cost past the limit.
func (in *input) ofEachTool(e *expression) (failed []int, err error) {
	if e == nil {
		return nil, nil
	}
	run := in.newRun()
	cost := 0
	for _, b := range in.batches {
		v := in.cache.get(in.keyOf(e, b), func() verdict { return run.evaluateBatch(e, in.tools[b.start:b.end]) })
		cost += v.cost
		if cost > maxCost {
			return failed, ErrTooCostly
		}
		err = cmp.Or(err, v.err)
		for i := range b.end - b.start {
			if v.failed&(1<<i) != 0 {
				failed = append(failed, b.start+i)
			}
		}
	}
	return failed, err
}

// valuesIn returns a clause for each operand of an expression that has a value. The tool is nil for a server expression.
func (in *input) valuesIn(e *expression, tool *Tool) []string {
	var clauses []string
	run := in.newRun()
	for _, operand := range e.operands {
		if value, err := run.valueOf(operand, tool); err == nil {
			clauses = append(clauses, text.Plain(operand.text, 100)+" is "+show(value))
		}
	}
	return clauses
}

func show(value ref.Val) string {
	switch v := value.(type) {
	case types.String:
		return text.Quote(string(v))
	case traits.Lister:
		var items []string
		for each := v.Iterator(); each.HasNext() == types.True; {
			items = append(items, fmt.Sprint(each.Next().Value()))
		}
		return "[" + text.QuoteAll(items) + "]"
	default:
		return fmt.Sprint(value.Value())
	}
}
