package catalog

import "github.com/go-json-experiment/json/jsontext"

// A Keyword is what is known of one keyword of JSON Schema.
type Keyword struct {
	Form  Form
	Bound Bound
	// Retired is set if JSON Schema 2020-12 no longer has it, and so allows it any value.
	Retired bool

	role role
}

// KeywordOf returns the zero Keyword for one that only tells the reader something.
func KeywordOf(name string) Keyword { return keywords[name] }

// A Form is the kind of value that a keyword takes.
type Form int8

// The forms.
const (
	AnyValue Form = iota
	OneSchema
	SchemasByName
	// Combinator is a list of schemas whose order means nothing, and SchemaList one whose order counts.
	Combinator
	SchemaList
	NameList
	ValueList
	Count
	Number
	Boolean
	OneString
)

// A Bound is the way in which a keyword's own value constrains an instance.
type Bound int8

// The bounds.
const (
	NoBound Bound = iota
	LowerBound
	UpperBound
	OtherBound
)

// A role is what a keyword does to a Node. Zero is nothing.
type role int8

const (
	// limitsValue puts the keyword in Node.Limits.
	limitsValue role = iota + 1
	// addsKeys makes room for keys that the properties lack.
	addsKeys
	// allowsOtherKeys is addsKeys, unless the keyword's value is false.
	allowsOtherKeys
	// hidesSchema leaves nothing to prove from the rest of the schema.
	hidesSchema
)

// keywords is the one table of JSON Schema's keywords. Pins rest on which of them have the
// forms OneSchema, SchemasByName and Combinator, so a change to those needs a new version of digests.
var keywords = map[string]Keyword{
	"items":                 {Form: OneSchema},
	"additionalItems":       {Form: OneSchema, Retired: true},
	"unevaluatedItems":      {Form: OneSchema},
	"contains":              {Form: OneSchema},
	"propertyNames":         {Form: OneSchema},
	"additionalProperties":  {Form: OneSchema, role: allowsOtherKeys},
	"unevaluatedProperties": {Form: OneSchema, role: allowsOtherKeys},
	"not":                   {Form: OneSchema},
	"if":                    {Form: OneSchema, role: addsKeys},
	"then":                  {Form: OneSchema},
	"else":                  {Form: OneSchema},

	"properties":        {Form: SchemasByName},
	"patternProperties": {Form: SchemasByName, role: addsKeys},
	"dependentSchemas":  {Form: SchemasByName, role: addsKeys},
	"$defs":             {Form: SchemasByName},
	"definitions":       {Form: SchemasByName},

	"allOf":       {Form: Combinator, role: addsKeys},
	"anyOf":       {Form: Combinator, role: addsKeys},
	"oneOf":       {Form: Combinator, role: addsKeys},
	"prefixItems": {Form: SchemaList, Bound: OtherBound, role: hidesSchema},

	"minimum":          {Form: Number, Bound: LowerBound, role: limitsValue},
	"maximum":          {Form: Number, Bound: UpperBound, role: limitsValue},
	"exclusiveMinimum": {Form: Number, Bound: LowerBound, role: limitsValue},
	"exclusiveMaximum": {Form: Number, Bound: UpperBound, role: limitsValue},
	"minLength":        {Form: Count, Bound: LowerBound, role: limitsValue},
	"maxLength":        {Form: Count, Bound: UpperBound, role: limitsValue},
	"minItems":         {Form: Count, Bound: LowerBound, role: limitsValue},
	"maxItems":         {Form: Count, Bound: UpperBound, role: limitsValue},
	"minProperties":    {Form: Count, Bound: LowerBound},
	"maxProperties":    {Form: Count, Bound: UpperBound},
	"minContains":      {Form: Count, Bound: LowerBound},
	"maxContains":      {Form: Count, Bound: UpperBound},

	"enum":              {Form: ValueList, Bound: OtherBound, role: limitsValue},
	"const":             {Bound: OtherBound, role: limitsValue},
	"pattern":           {Form: OneString, Bound: OtherBound, role: limitsValue},
	"format":            {Form: OneString, Bound: OtherBound},
	"multipleOf":        {Form: Number, Bound: OtherBound},
	"uniqueItems":       {Form: Boolean, Bound: OtherBound},
	"required":          {Form: NameList},
	"dependentRequired": {Bound: OtherBound},
	"dependencies":      {Bound: OtherBound, role: addsKeys},

	"$ref":          {Form: OneString, Bound: OtherBound, role: hidesSchema},
	"$dynamicRef":   {Bound: OtherBound, role: hidesSchema},
	"$recursiveRef": {role: hidesSchema},
	"nullable":      {role: hidesSchema},

	"title":       {Form: OneString},
	"description": {Form: OneString},
	"$id":         {Form: OneString},
	"$schema":     {Form: OneString},
	"$comment":    {Form: OneString},
	"examples":    {Form: ValueList},
	"deprecated":  {Form: Boolean},
	"readOnly":    {Form: Boolean},
	"writeOnly":   {Form: Boolean},
}

// allows reports whether a value of the form can be of some kind.
func (f Form) allows(kind jsontext.Kind) bool {
	switch f {
	case SchemasByName:
		return kind == jsontext.KindBeginObject
	case SchemaList, Combinator, NameList, ValueList:
		return kind == jsontext.KindBeginArray
	case Count, Number:
		return kind == jsontext.KindNumber
	case Boolean:
		return kind == jsontext.KindTrue || kind == jsontext.KindFalse
	case OneString:
		return kind == jsontext.KindString
	default:
		return true
	}
}
