package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// Limits on one backend's list. Past one, there is no catalog.
const (
	MaxTools     = 10_000
	MaxNameBytes = 1024
)

// A ListError says what is wrong with a tool list. It never quotes the list.
type ListError string

func (e ListError) Error() string { return string(e) }

// ErrMalformed is the error for a list that is not a JSON array of MCP tools.
const ErrMalformed ListError = "is not a JSON array of MCP tools"

// A List gathers the pages of one tools/list.
type List struct {
	// KeepRaw fills in Tool.Raw.
	KeepRaw bool

	tools []Tool
	notes []string
	deep  []string
}

// Parse reads a whole JSON array of MCP tools, keeping each as written.
// The error is a ListError.
func Parse(evidence Evidence, array []byte) (Catalog, error) {
	list := List{KeepRaw: true}
	if err := json.Unmarshal(array, &list, jsonutil.Lenient); err != nil {
		return Catalog{}, AsListError(err)
	}
	tools, notes := list.Finish()
	return Catalog{Evidence: evidence, Tools: tools, Notes: notes}, nil
}

// AsListError returns what an error from decoding a List says of the list.
func AsListError(err error) ListError {
	listErr, ok := errors.AsType[ListError](err)
	if !ok {
		return ErrMalformed
	}
	return listErr
}

// UnmarshalJSONFrom adds one JSON array of MCP tools. Null stands for absent throughout.
func (l *List) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	switch dec.PeekKind() {
	case jsontext.KindNull:
		return dec.SkipValue()
	case jsontext.KindBeginArray:
		return jsonutil.EachItem(dec, func(int) error { return l.add(dec) })
	default:
		return ErrMalformed
	}
}

func (l *List) add(dec *jsontext.Decoder) error {
	if dec.PeekKind() == jsontext.KindNull {
		return dec.SkipValue()
	}
	var listed struct {
		Name        string             `json:"name"`
		Description jsontext.Value     `json:"description"`
		Annotations *listedAnnotations `json:"annotations"`
		Input       jsontext.Value     `json:"inputSchema"`
		Output      jsontext.Value     `json:"outputSchema"`
	}
	raw, err := dec.ReadValue()
	if err == nil {
		err = json.Unmarshal(raw, &listed, jsonutil.Lenient)
	}
	switch {
	case err != nil:
		return ErrMalformed
	case listed.Name == "":
		return ListError("has a tool with no name")
	case len(listed.Name) > MaxNameBytes:
		return ListError(fmt.Sprintf("has a tool name over the limit of %d bytes", MaxNameBytes))
	case len(l.tools) == MaxTools:
		return ListError(fmt.Sprintf("is over the limit of %d tools", MaxTools))
	}
	annotations := cmp.Or(listed.Annotations, &listedAnnotations{})
	definition := Definition{
		Title: stringOf(annotations.Title), Description: stringOf(listed.Description),
		InputSchema: jsonOf(listed.Input), OutputSchema: jsonOf(listed.Output),
	}
	inspection := Inspect(listed.Input, listed.Output)
	hidesText := func(value jsontext.Value) bool { return text.FindInvisibleInJSON(value) != "" }
	tool := Tool{
		Name:       listed.Name,
		Input:      Schema(definition.InputSchema),
		Output:     Schema(definition.OutputSchema),
		Definition: definition,
		Hints:      annotations.Hints,
		Annotated:  listed.Annotations != nil,
		Flaws:      inspection.SchemaFlaws,
		HidesText:  slices.ContainsFunc([]jsontext.Value{annotations.Title, listed.Description, listed.Input, listed.Output}, hidesText),
	}
	if l.KeepRaw {
		tool.Raw = string(raw)
	}
	if inspection.pastDepthLimit {
		l.deep = append(l.deep, tool.Name)
	}
	l.tools = append(l.tools, tool)
	return nil
}

type listedAnnotations struct {
	Hints `json:",inline"`
	Title jsontext.Value `json:"title"`
}

// Finish returns a catalog's Tools and Notes.
func (l *List) Finish() (tools []Tool, notes []string) {
	// Of two tools with one name, the same one comes first whatever the order of the list.
	slices.SortFunc(l.tools, func(a, b Tool) int {
		if a.Name == b.Name {
			return a.Definition.compare(b.Definition)
		}
		return strings.Compare(a.Name, b.Name)
	})
	tools = make([]Tool, 0, len(l.tools))
	notes = l.notes
	var repeated []string
	for _, tool := range l.tools {
		if n := len(tools); n > 0 && tools[n-1].Name == tool.Name {
			tools[n-1].merge(tool)
			repeated = append(repeated, tool.Name)
		} else {
			tools = append(tools, tool)
		}
	}
	if len(repeated) > 0 {
		notes = append(notes, fmt.Sprintf("lists %s more than once, and the vMCP can serve a name only once",
			text.QuoteAll(slices.Compact(repeated))))
	}
	if len(l.deep) > 0 {
		slices.Sort(l.deep)
		notes = append(notes, fmt.Sprintf("nests the schema of %s past the limit of %d levels, so the deeper part is not checked",
			text.QuoteAll(l.deep), MaxSchemaDepth))
	}
	return tools, notes
}

// merge keeps only what two tools of one name agree on. But if one of them cannot be
// decoded, it is kept whole, since it decides the fate of the backend.
func (t *Tool) merge(twin Tool) {
	twin.HidesText = t.HidesText || twin.HidesText
	t.HidesText = twin.HidesText
	if undecodable := t.Flaws.All.Has(Undecodable); undecodable != twin.Flaws.All.Has(Undecodable) {
		if !undecodable {
			*t = twin
		}
		return
	}
	t.Raw = min(t.Raw, twin.Raw)
	for _, a := range Aspects {
		if t.Get(a) != twin.Get(a) {
			*t.At(a) = Unset
			t.Ambiguous = true
		}
	}
	differ := !t.Input.provesTheSame(twin.Input) || !t.Output.provesTheSame(twin.Output) || t.Flaws != twin.Flaws
	if differ && !t.Flaws.All.Has(Undecodable) {
		t.Input = ""
		t.Output = ""
		t.Flaws = SchemaFlaws{}
		t.Ambiguous = true
	}
}
