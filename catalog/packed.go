package catalog

import (
	"encoding/binary"
	"slices"
)

// A Schema is a Node packed for the cache, where Go maps or JSON would take most
// of the process's memory. It is never stored. Empty means that the tool gave none.
type Schema string

var types = []string{"", "string", "integer", "number", "boolean", "object", "array"}

// A packed node is a byte with its type's position and these flags, then the
// parts that the flags announce, and then its required names.
const (
	typeMask      = 0b0000_0111
	isOpen        = 0b0000_1000
	hasDefault    = 0b0001_0000
	hasLimits     = 0b0010_0000
	hasItems      = 0b0100_0000
	hasProperties = 0b1000_0000
)

func pack(n *Node) Schema {
	if n == nil {
		return ""
	}
	return Schema(n.appendTo(make([]byte, 0, 256)))
}

func appendString(out []byte, s string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(s))), s...)
}

// flag returns bit if set is true, and otherwise zero.
func flag(bit byte, set bool) byte {
	if set {
		return bit
	}
	return 0
}

// appendTo packs the node at the end of out.
func (n *Node) appendTo(out []byte) []byte {
	head := byte(slices.Index(types, n.Type) & typeMask)
	head |= flag(isOpen, n.Open)
	head |= flag(hasDefault, n.Default)
	head |= flag(hasLimits, n.Limits != "")
	head |= flag(hasItems, n.Items != nil)
	head |= flag(hasProperties, n.Properties != nil)
	out = append(out, head)
	if n.Limits != "" {
		out = appendString(out, n.Limits)
	}
	if n.Items != nil {
		out = n.Items.appendTo(out)
	}
	if n.Properties != nil {
		out = binary.AppendUvarint(out, uint64(len(n.Properties)))
		for i := range n.Properties {
			out = appendString(out, n.Properties[i].Name)
			var usual [64]byte
			out = appendString(out, string(n.Properties[i].node.appendTo(usual[:0])))
		}
	}
	return n.appendRequired(out)
}

// appendRequired gives each name as one more than its position among the properties, or else as zero and its text.
func (n *Node) appendRequired(out []byte) []byte {
	out = binary.AppendUvarint(out, uint64(len(n.Required)))
	for _, name := range n.Required {
		if position, found := n.positionOf(name); found {
			out = binary.AppendUvarint(out, uint64(position)+1) //nolint:gosec // A position is not negative.
		} else {
			out = appendString(append(out, 0), name)
		}
	}
	return out
}

// Node unpacks the schema. It returns nil if there is none. Most properties are never asked
// about, so each is unpacked only when it is, and the result is not safe for concurrent use.
func (s Schema) Node() *Node {
	if s == "" {
		return nil
	}
	rest := unpacker(s)
	n := &Node{}
	rest.node(n)
	return n
}

// An unpacker is what is left to read of a Schema.
type unpacker string

func (u *unpacker) count() int {
	if first := (*u)[0]; first < 0x80 {
		*u = (*u)[1:]
		return int(first)
	}
	count, size := binary.Uvarint([]byte((*u)[:min(len(*u), binary.MaxVarintLen32)]))
	*u = (*u)[size:]
	return int(count) //nolint:gosec // we wrote it, from a length
}

func (u *unpacker) text() string {
	size := u.count()
	s := string((*u)[:size])
	*u = (*u)[size:]
	return s
}

// node reads what appendTo wrote.
func (u *unpacker) node(n *Node) {
	head := (*u)[0]
	*u = (*u)[1:]
	n.Type = types[head&typeMask]
	n.Open = head&isOpen != 0
	n.Default = head&hasDefault != 0
	if head&hasLimits != 0 {
		n.Limits = u.text()
	}
	if head&hasItems != 0 {
		n.Items = &Node{}
		u.node(n.Items)
	}
	if head&hasProperties != 0 {
		n.Properties = make([]Property, u.count())
		for i := range n.Properties {
			n.Properties[i].Name = u.text()
			n.Properties[i].packed = Schema(u.text())
		}
	}
	u.required(n)
}

// required reads what appendRequired wrote.
func (u *unpacker) required(n *Node) {
	if count := u.count(); count > 0 {
		n.Required = make([]string, count)
	}
	for i := range n.Required {
		if position := u.count() - 1; position >= 0 {
			n.Required[i] = n.Properties[position].Name
		} else {
			n.Required[i] = u.text()
		}
	}
}
