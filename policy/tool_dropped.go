// tool-dropped guards against a tool, or a whole backend, that the vMCP loses
// while it stays Ready.

package policy

func toolDropped(facts *Facts) []Finding {
	var r report
	reportDroppedBackends(facts, &r)
	return r.findings
}
