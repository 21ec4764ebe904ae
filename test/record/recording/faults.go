package recording

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Faults describes each way in which a recorded case did not run as written.
// It rests on the recording alone, and on no model of ToolHive.
func (c *Case) Faults() []string {
	r := c.Runtime
	if r.Outcome != Serves {
		return []string{string(r.Outcome)}
	}
	var faults []string
	for _, name := range slices.Sorted(maps.Keys(r.Unready)) {
		faults = append(faults, fmt.Sprintf("backend %q is not ready", name))
	}
	for _, name := range r.Unlisted {
		faults = append(faults, fmt.Sprintf("backend %q is left out", name))
	}
	for _, name := range r.Called {
		if !slices.Contains(r.Endings(name), OK) {
			faults = append(faults, fmt.Sprintf("no call of %q works", name))
		}
	}
	if len(r.Callers) == 0 || c.masksList() {
		return faults
	}
	for _, composite := range c.Composites() {
		if !slices.Contains(r.Called, composite.Name) {
			faults = append(faults, fmt.Sprintf("composite %q is not served", composite.Name))
		}
	}
	if declared := c.declaredCount(); c.showsEveryTool() && len(r.Callers[0].Tools) < declared {
		faults = append(faults, fmt.Sprintf("%d of %d tools are served", len(r.Callers[0].Tools), declared))
	}
	return faults
}

// NeedsLiveList reports whether a backend was left out over something that only
// a request to it would show.
func (c *Case) NeedsLiveList() bool {
	return slices.ContainsFunc(c.Members(), func(member *unstructured.Unstructured) bool {
		annotations := member.GetAnnotations()
		return slices.Contains(c.Runtime.Unlisted, member.GetName()) &&
			(annotations[RequireHeader] != "" || annotations[NoToolsCapability] != "")
	})
}

// masksList reports whether a caller may rightly not see a tool that is served.
func (c *Case) masksList() bool {
	server := c.Server()
	return Has(server, "spec", "incomingAuth", "authzConfig") || Has(server, "spec", "incomingAuth", "authzConfigRef") ||
		Has(server, "spec", "config", "optimizer") || Has(server, "spec", "embeddingServerRef")
}

// showsEveryTool reports whether nothing in the case asks to hide or merge a tool.
func (c *Case) showsEveryTool() bool {
	aggregation := Field[map[string]json.RawMessage](c.Server(), "spec", "config", "aggregation")
	if string(aggregation["defaultToolVisibility"]) == `"allow"` {
		delete(aggregation, "defaultToolVisibility")
	}
	return len(aggregation) == 0 && !slices.ContainsFunc(c.Members(), func(member *unstructured.Unstructured) bool {
		return Has(member, "spec", "toolConfigRef")
	})
}

func (c *Case) declaredCount() int {
	count := len(c.Composites())
	for _, member := range c.Members() {
		count += len(DeclaredTools(member))
	}
	return count
}
