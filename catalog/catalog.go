// Package catalog describes what one backend lists, and how well that is known.
package catalog

import (
	"slices"
	"strings"
	"time"
	"unsafe"
)

// Evidence says where a catalog came from.
type Evidence string

// The kinds of evidence, strongest first.
const (
	Live        Evidence = "live"
	LastKnown   Evidence = "last-known"
	Declared    Evidence = "declared"
	Pending     Evidence = "pending"
	Unreachable Evidence = "unreachable"
)

// A Tool is one entry of a backend's tools/list.
type Tool struct {
	Name string
	// Input and Output are the schemas that calls are checked against. They are those of
	// Definition, unless the backend lists the name twice with different ones.
	Input, Output Schema
	Definition    Definition
	// Raw is the entry as it was listed. It is kept only on request.
	Raw string
	Hints
	// Annotated is set if it has annotations at all, even ones with no hint.
	Annotated bool
	// Flaws are what a vMCP or its clients object to in its schemas.
	Flaws SchemaFlaws
	// HidesText is false if its definition has no character that a reviewer cannot see.
	HidesText bool
	// Ambiguous is set if the backend listed different tools under this name.
	Ambiguous bool
}

// A Catalog is a backend's tools. Its slices are shared, and never modified.
type Catalog struct {
	Evidence Evidence
	// Reason says why the catalog is not live, as a clause: "it is not ready".
	// It holds no Secret value and nothing from a reply's body.
	Reason string
	// Tools is sorted by name, with no name twice. It is the whole list or nothing.
	Tools []Tool
	// Notes are oddities of the list, as clauses.
	Notes []string
	Conversation
	// Unannounced is set if the backend has tools, but does not announce the tools
	// capability. A vMCP never asks for them, so Tools is empty.
	Unannounced bool
	// Unauthorized is set if the backend has never been listed, and answers 401.
	Unauthorized bool
	// Lasting is set if the Reason will not go away by itself, as when the backend wants credentials that we lack.
	Lasting bool
	// OverLimit is set if the tools are not known because they would take a vMCP over a limit.
	OverLimit bool
	// LacksTitles is set if Tools was kept in a form that drops the titles.
	LacksTitles bool
	// Through is the backend's own tool config that Tools already reflects.
	Through ToolConfig
	// Withheld has the server's names of the tools that Through is known to filter out.
	Withheld []string
	// ListedAt is when a listing produced Tools, if one did.
	ListedAt time.Time

	unseen func(name string) bool
}

// Known reports whether there is a tool list at all.
func (c *Catalog) Known() bool { return c.Evidence != Pending && c.Evidence != Unreachable }

// Whole reports whether Tools is all that the backend will list.
func (c *Catalog) Whole() bool { return c.Known() && c.unseen == nil }

// MayList reports whether the backend could list name without Tools showing it.
func (c *Catalog) MayList(name string) bool {
	return !c.Known() || c.unseen != nil && c.unseen(name)
}

// Find returns the tool of that name, or nil.
func (c *Catalog) Find(name string) *Tool {
	i, found := slices.BinarySearchFunc(c.Tools, name, func(t Tool, name string) int {
		return strings.Compare(t.Name, name)
	})
	if !found {
		return nil
	}
	return &c.Tools[i]
}

// Names yields the tools' names.
func (c *Catalog) Names(yield func(string) bool) {
	for i := range c.Tools {
		if !yield(c.Tools[i].Name) {
			return
		}
	}
}

// Size estimates the memory that the tools take, in bytes.
func (c *Catalog) Size() int {
	size := 0
	for i := range c.Tools {
		t := &c.Tools[i]
		size += int(unsafe.Sizeof(*t)) + len(t.Name) + len(t.Raw) + t.Definition.size()
	}
	return size
}
