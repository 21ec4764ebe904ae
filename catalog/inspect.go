package catalog

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// Inspect finds the flaws of a tool's schemas, which are well-formed JSON or empty.
// Its work is linear in their size.
func Inspect(input, output []byte) Inspection {
	var found Inspection
	found.inspect("inputSchema", input)
	found.inspect("outputSchema", output)
	if found.All.Has(Undecodable) && found.All.Has(BadHeader|TooDeep) && sdkRefusesHeaders(input) {
		found.All |= BadHeaderSeenFirst
		found.InCore |= BadHeaderSeenFirst
	}
	return found
}

func (found *Inspection) inspect(field string, schema jsontext.Value) {
	if len(schema) == 0 || schema.Kind() == jsontext.KindNull {
		return
	}
	in := inspector{found: found, field: field, inCore: true, resolves: referencesOf(schema)}
	_ = json.Unmarshal(schema, &in, jsonutil.Lenient) // It is well-formed, so no read fails.
}

// An inspector reads one schema. Its methods leave errors in the decoder, which
// then reports KindInvalid, and that ends every loop.
type inspector struct {
	found *Inspection
	field string
	dec   *jsontext.Decoder
	// inCore is set while the inspector is in a part that SchemaFlaws.InCore counts.
	inCore  bool
	headers headerNames
	// resolves reports whether a $ref may lead somewhere.
	resolves func(reference string) bool
}

// A position says where a subschema stands.
type position struct {
	depth int
	// searched is set if the vMCP comes here when it looks for x-mcp-header.
	searched bool
	// checked is set if only properties and items lead here, so that arguments are checked against it.
	checked bool
}

// decodedFields are the typed fields into which a vMCP decodes a schema's root, in
// lower case, with the kind of value that each needs. KindInvalid allows any.
var decodedFields = map[string]jsontext.Kind{
	"type":                 jsontext.KindString,
	"properties":           jsontext.KindBeginObject,
	"required":             jsontext.KindBeginArray,
	"$defs":                jsontext.KindBeginObject,
	"definitions":          jsontext.KindBeginObject,
	"additionalproperties": jsontext.KindInvalid,
}

// UnmarshalJSONFrom inspects the root of a schema.
func (in *inspector) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	in.dec = dec
	if dec.PeekKind() != jsontext.KindBeginObject {
		in.reject(Undecodable)
		return nil
	}
	var rootType string
	var saysSomething, impliesObject bool
	in.eachMember(func(key string) {
		// The vMCP's decoder ignores the case of the keys that it knows.
		lower := strings.ToLower(key)
		want, known := decodedFields[lower]
		in.inCore = known
		switch kind := dec.PeekKind(); {
		case !known:
			saysSomething = true
			if keywords[key].Form == Combinator {
				in.add(RootCombinator)
			}
			in.keyword(key, position{searched: true, checked: true})
		case kind == jsontext.KindNull:
			in.skip()
		case want != jsontext.KindInvalid && kind != want:
			in.reject(Undecodable)
		case lower == "type":
			rootType = in.token().String()
		case lower == "required":
			impliesObject = in.rootRequired() || impliesObject
		case lower == "properties":
			impliesObject = true
			in.rootProperties()
		default:
			saysSomething = true
			in.keyword(key, position{})
		}
	})
	in.inCore = true
	in.checkRootType(rootType, saysSomething && !impliesObject)
	return nil
}

func (in *inspector) checkRootType(rootType string, untyped bool) {
	switch {
	case rootType == "object":
	case rootType != "" && in.isInput():
		in.add(InputNotObject)
	case rootType != "":
		in.add(OutputNotObject)
	case untyped:
		in.add(InputUntyped)
	}
}

// rootRequired reads the root's required list, and reports whether it has an item.
func (in *inspector) rootRequired() bool {
	seen := map[string]bool{}
	in.eachItem(func() {
		if kind := in.dec.PeekKind(); kind != jsontext.KindString && kind != jsontext.KindNull {
			in.reject(Undecodable)
			return
		}
		in.addUnique(seen, in.token().String())
	})
	return len(seen) > 0
}

var argumentName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

func (in *inspector) rootProperties() {
	in.eachMember(func(name string) {
		if len(name) > 64 || name == "" || !text.IsWord(name) && !argumentName.MatchString(name) {
			in.add(OddArgumentName)
		}
		in.subschema(position{depth: 1, searched: true, checked: true})
	})
}

func (in *inspector) subschema(at position) {
	if at.checked && at.depth > MaxSchemaDepth {
		in.found.pastDepthLimit = true
	}
	switch in.dec.PeekKind() {
	case jsontext.KindTrue, jsontext.KindFalse:
		in.skip()
		return
	case jsontext.KindBeginObject:
	default:
		in.reject(InvalidSchema)
		return
	}
	if at.searched && at.depth > MaxServedDepth {
		in.add(TooDeep)
	}
	var soleType string
	var isArray, hasItems bool
	var header jsontext.Value
	in.eachMember(func(key string) {
		switch key {
		case "type":
			soleType, isArray = in.types()
		case "x-mcp-header":
			raw, _ := in.dec.ReadValue()
			header = raw.Clone()
		default:
			hasItems = hasItems || key == "items"
			in.keyword(key, at)
		}
	})
	if isArray && !hasItems {
		in.add(ArrayWithoutItems)
	}
	if header != nil && at.searched && !in.headers.accept(header, soleType) {
		in.add(BadHeader)
	}
}

// types reads the value of a type keyword. SoleType is "" for a list.
func (in *inspector) types() (soleType string, isArray bool) {
	if in.dec.PeekKind() != jsontext.KindBeginArray {
		soleType = in.typeName()
		return soleType, soleType == "array"
	}
	seen := map[string]bool{}
	in.eachItem(func() { in.addUnique(seen, in.typeName()) })
	if len(seen) == 0 {
		in.add(InvalidSchema)
	}
	return "", seen["array"]
}

func (in *inspector) typeName() string {
	if in.dec.PeekKind() != jsontext.KindString {
		in.reject(InvalidSchema)
		return ""
	}
	name := in.token().String()
	if name == "" || name != "null" && !slices.Contains(types, name) {
		in.add(InvalidSchema)
		in.add(OutputDoesNotCompile)
	}
	return name
}

// keyword reads the value of one keyword of the schema at a position.
func (in *inspector) keyword(key string, at position) {
	form := keywords[key].Form
	if keywords[key].Retired {
		form = AnyValue
	}
	if !form.allows(in.dec.PeekKind()) {
		in.reject(InvalidSchema)
		if keywords[key].Bound != NoBound || form != OneString && form != Boolean && form != ValueList {
			in.add(OutputDoesNotCompile)
		}
		return
	}
	if key == "$ref" && !in.isInput() {
		if !in.resolves(in.token().String()) {
			in.add(OutputDoesNotCompile)
		}
		return
	}
	below := position{
		depth:    at.depth + 1,
		searched: at.searched && (key == "properties" || key == "items" || form == Combinator),
		checked:  at.checked && (key == "properties" || key == "items"),
	}
	switch form {
	case OneSchema:
		in.subschema(below)
	case SchemasByName:
		in.eachMember(func(string) { in.subschema(below) })
	case SchemaList, Combinator:
		if in.eachItem(func() { in.subschema(below) }) == 0 {
			in.add(InvalidSchema)
		}
	case NameList:
		in.names()
	case Count:
		if n := in.number(); n < 0 || n != math.Trunc(n) {
			in.add(InvalidSchema)
		}
	default:
		in.skip()
	}
}

func (in *inspector) names() {
	seen := map[string]bool{}
	in.eachItem(func() {
		if in.dec.PeekKind() != jsontext.KindString {
			in.reject(InvalidSchema)
			return
		}
		in.addUnique(seen, in.token().String())
	})
}

func (in *inspector) addUnique(seen map[string]bool, name string) {
	if seen[name] {
		in.add(InvalidSchema)
	}
	seen[name] = true
}

// number reads a number. A vMCP cannot decode one that is too large for a float64.
func (in *inspector) number() float64 {
	raw, _ := in.dec.ReadValue()
	n, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		in.add(Undecodable)
	}
	return n
}

// skip reads any value.
func (in *inspector) skip() {
	switch in.dec.PeekKind() {
	case jsontext.KindBeginObject:
		in.eachMember(func(string) { in.skip() })
	case jsontext.KindBeginArray:
		in.eachItem(in.skip)
	case jsontext.KindNumber:
		in.number()
	default:
		_ = in.dec.SkipValue()
	}
}

// reject skips a value that has a flaw.
func (in *inspector) reject(flaw Flaws) {
	in.skip()
	in.add(flaw)
}

func (in *inspector) token() jsontext.Token {
	token, _ := in.dec.ReadToken()
	return token
}

func (in *inspector) eachMember(read func(key string)) {
	in.token()
	for in.dec.PeekKind() == jsontext.KindString {
		read(in.token().String())
	}
	in.token()
}

// eachItem returns the number of items.
func (in *inspector) eachItem(read func()) int {
	items := 0
	in.token()
	for in.dec.PeekKind() != jsontext.KindEndArray && in.dec.PeekKind() != jsontext.KindInvalid {
		read()
		items++
	}
	in.token()
	return items
}

func (in *inspector) isInput() bool { return in.field == "inputSchema" }

// add records a flaw at the value that was read last. Of an output schema, only
// its decoding, its type and whether it compiles matter to anyone.
func (in *inspector) add(flaw Flaws) {
	if flaw == OutputDoesNotCompile && in.isInput() {
		return
	}
	if !in.isInput() && !flaw.Has(Undecodable|OutputNotObject|OutputDoesNotCompile) {
		return
	}
	if in.inCore {
		in.found.InCore |= flaw
	}
	if in.found.All.Has(flaw) {
		return
	}
	in.found.All |= flaw
	if in.found.Where == nil {
		in.found.Where = map[Flaws]string{}
	}
	in.found.Where[flaw] = text.Cut(in.field+string(in.dec.StackPointer()), 200)
}

// headerNames holds the values of x-mcp-header that a schema has used, in lower case.
type headerNames map[string]bool

var httpToken = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// accept reports whether a value of x-mcp-header is valid on a property of some type.
func (h *headerNames) accept(header jsontext.Value, propertyType string) bool {
	var name string
	if json.Unmarshal(header, &name, jsonutil.Lenient) != nil || !httpToken.MatchString(name) {
		return false
	}
	name = strings.ToLower(name)
	if (*h)[name] {
		return false
	}
	if *h == nil {
		*h = headerNames{}
	}
	(*h)[name] = true
	return propertyType == "string" || propertyType == "integer" || propertyType == "boolean"
}

// An sdkProperty is as much of a schema as MCP's Go SDK reads to check x-mcp-header.
type sdkProperty struct {
	Type       string                 `json:"type"`
	Header     jsontext.Value         `json:"x-mcp-header"`
	Properties map[string]sdkProperty `json:"properties"`
}

// sdkRefusesHeaders reports whether MCP's Go SDK discards a tool for its input schema.
// It follows only properties, and lets a schema pass that it cannot read.
func sdkRefusesHeaders(input []byte) bool {
	var root sdkProperty
	if !bytes.Contains(input, []byte("x-mcp-header")) || json.Unmarshal(input, &root, jsonutil.Lenient) != nil {
		return false
	}
	return root.hasBadHeader(&headerNames{})
}

func (p sdkProperty) hasBadHeader(seen *headerNames) bool {
	for _, property := range p.Properties {
		if property.Header != nil && !seen.accept(property.Header, property.Type) || property.hasBadHeader(seen) {
			return true
		}
	}
	return false
}
