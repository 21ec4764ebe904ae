package guardrail

import (
	"hash/maphash"
	"maps"
	"slices"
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
			maphash.WriteComparable(&h, r.groupInputs(e, group))
		}
	}
	return h.Sum64()
}

// groupInputs returns a hash of what an expression reads of one group's tools.
func (r *run) groupInputs(e *expression, group int) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, len(r.in.Groups[group].Tools))
	for _, field := range e.fields {
		maphash.WriteComparable(&h, r.column(column{group, field}))
	}
	return h.Sum64()
}

func (r *run) column(c column) uint64 {
	sum, known := r.columns[c]
	if known {
		return sum
	}
	group := &r.in.Groups[c.group]
	if c.field == "description" {
		sum = group.DescriptionsSum()
	} else {
		var h maphash.Hash
		h.SetSeed(seed)
		for i := range group.Tools {
			writeToolField(&h, &group.Tools[i], c.field)
		}
		sum = h.Sum64()
	}
	r.columns[c] = sum
	return sum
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
