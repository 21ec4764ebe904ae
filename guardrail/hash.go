package guardrail

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"
)

// sharedInputs returns a hash of what an expression reads of "server" and "tools".
func (r *run) sharedInputs(e *expression) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	if slices.Contains(e.variables, "server") {
		for _, field := range e.fields {
			writeServerField(&h, &r.in.Server, field)
		}
	}
	if e.readsAllTools() {
		for group := range r.in.Groups {
			maphash.WriteComparable(&h, r.record(e, group).inputs)
		}
	}
	return h.Sum64() | 1 // Zero is the heldFor of a new record.
}

// A groupRecord is what is remembered of one group, for one expression.
type groupRecord struct {
	// inputs is a hash of what the expression reads of the group's tools.
	inputs uint64
	// heldFor is the sharedInputs under which it last held for all of them.
	heldFor atomic.Uint64
	// tools counts the group's tools. AllAlike is set if it has some, and the expression cannot tell them apart.
	tools    int32
	allAlike bool
}

func (r *run) record(e *expression, group int) *groupRecord {
	g := &r.groups[group]
	if g.records == nil {
		g.records, _ = r.set.groups.Get(r.in.Groups[group].Sum)
	}
	if g.records == nil {
		g.records = r.newRecords(group)
		r.set.groups.Add(r.in.Groups[group].Sum, g.records)
	}
	return &g.records[e.position]
}

// hasHeld reports whether an expression is known to hold for every tool of a group, under some sharedInputs.
func (r *run) hasHeld(e *expression, group int, shared uint64) bool {
	g := &r.groups[group]
	if within := r.in.Groups[group].Within; within != 0 && g.recordsOfWhole == nil {
		g.recordsOfWhole, _ = r.set.groups.Get(within)
	}
	if g.recordsOfWhole != nil && g.recordsOfWhole[e.position].heldFor.Load() == shared {
		return true
	}
	return r.record(e, group).heldFor.Load() == shared
}

func (r *run) newRecords(group int) []groupRecord {
	records := make([]groupRecord, len(r.set.expressions))
	tools := r.toolsOf(group)
	for i, e := range r.set.expressions {
		record := &records[i]
		record.tools = int32(len(tools)) //nolint:gosec // Lists and specs have limits far below that.
		if slices.Contains(e.fields, "description") {
			record.inputs = r.in.Groups[group].Sum
		} else {
			record.inputs, record.allAlike = hashTools(tools, e.fields)
		}
	}
	return records
}

func hashTools(tools []Tool, fields []string) (sum uint64, allAlike bool) {
	var h maphash.Hash
	h.SetSeed(seed)
	var first uint64
	for i := range tools {
		inputs := hashTool(&tools[i], fields)
		maphash.WriteComparable(&h, inputs)
		if i == 0 {
			first, allAlike = inputs, true
		}
		allAlike = allAlike && inputs == first
	}
	return h.Sum64(), allAlike
}

func hashTool(t *Tool, fields []string) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, field := range fields {
		writeToolField(&h, t, field)
	}
	return h.Sum64()
}

func writeToolField(h *maphash.Hash, t *Tool, field string) {
	switch field {
	case "name":
		writeStrings(h, t.Name)
	case "backend":
		writeStrings(h, t.Backend)
	case "ownName":
		writeStrings(h, t.OwnName)
	case "backends":
		writeStrings(h, t.Backends...)
	case "description":
		writeStrings(h, t.Description)
	case "composite":
		writeBool(h, t.Composite)
	case "readOnly":
		writeBool(h, t.ReadOnly)
	case "destructive":
		writeBool(h, t.Destructive)
	case "openWorld":
		writeBool(h, t.OpenWorld)
	case "idempotent":
		writeBool(h, t.Idempotent)
	}
}

func writeServerField(h *maphash.Hash, s *Server, field string) {
	switch field {
	case "namespace":
		writeStrings(h, s.Namespace)
	case "name":
		writeStrings(h, s.Name)
	case "labels":
		for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
			writeStrings(h, label, s.Labels[label])
		}
		writeStrings(h)
	case "backends":
		writeStrings(h, s.Backends...)
	case "anonymous":
		writeBool(h, s.Anonymous)
	case "authorized":
		writeBool(h, s.Authorized)
	}
}

// writeStrings ends each string, and the list, with a byte that UTF-8 never has.
func writeStrings(h *maphash.Hash, values ...string) {
	for _, value := range values {
		_, _ = h.WriteString(value) // A hash takes every write.
		_ = h.WriteByte(0xff)
	}
	_ = h.WriteByte(0xfe)
}

func writeBool(h *maphash.Hash, value bool) {
	b := byte(0)
	if value {
		b = 1
	}
	_ = h.WriteByte(b)
}
