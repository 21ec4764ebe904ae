// client-limit guards against a tool list that the vMCP serves happily, and that
// common clients or model APIs refuse as a whole.

package policy

import (
	"fmt"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// maxClientTools is the most tools that OpenAI's API and VS Code take in one request.
const maxClientTools = 128

func clientLimit(facts *Facts) []Finding {
	count := len(facts.Listed())
	if count <= maxClientTools {
		return nil
	}
	return []Finding{{
		Place: facts.Config.In(toolhive.AggregationPath), Key: "count",
		Message: fmt.Sprintf("the vMCP serves %d tools. OpenAI's API and VS Code refuse a request with more than %d.", count, maxClientTools),
		Remedy:  "Hide some with filters, split the vMCP, or turn on the optimizer.",
	}}
}
