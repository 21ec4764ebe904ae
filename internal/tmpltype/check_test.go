package tmpltype_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
	. "vmcp-guard.dev/vmcp-guard/internal/tmpltype" //nolint:revive // The types read better bare.
)

// absent stands for a key that the data lacks.
type absent struct{}

// A field is one key of the test's data: its type, and values of that type.
type field struct {
	name   string
	typ    Type
	values []any
}

func listOf(item Variant) Variant {
	return Variant{Kind: List, Items: func() Type { return Type{item} }}
}

var (
	text     = Variant{Kind: String}
	whole    = Variant{Kind: Float, Whole: true}
	record   = Record(map[string]Type{"s": {text}, "z": {{Kind: Null}, whole, {Kind: Missing}}}, Absent)
	someText = []any{"", "a", "true", "1", "0.5", "[]", `{"s":1}`, "null", "%d", "e", `"`}
	constant = map[string]any{"s": "true", "z": []any{1, "a", nil}}

	fields = []field{
		{"s", Type{text}, someText},
		{"n", Type{whole}, []any{0.0, 1.0, 3.0, -2.0, 1234567.0}},
		{"f", Type{{Kind: Float}}, []any{0.0, 0.5, 1.0}},
		{"i", Type{{Kind: Int}}, []any{0, 1, 3, -1}},
		{"b", Type{{Kind: Bool}}, []any{true, false}},
		{"opt", Type{text, {Kind: Missing}}, []any{absent{}, "", "true"}},
		{"def", Type{whole, Of(3)}, []any{3, 3.0, 0.0}},
		{"l", Type{listOf(text)}, []any{[]any{}, []any{"1"}, []any{"t", "r", "ue"}, []any{"", "", "", "1"}}},
		{"rs", Type{listOf(record)}, []any{[]any{}, []any{map[string]any{"s": "1"}, map[string]any{"s": "", "z": nil}}}},
		{"m", Type{record}, []any{map[string]any{"s": "1", "z": nil}, map[string]any{"s": "", "z": 1.0}, map[string]any{"s": "a"}}},
		{"c", Type{Of(constant), Of(map[string]any(nil))}, []any{constant, map[string]any(nil)}},
		{"any", nil, []any{absent{}, nil, true, 1.0, 2, -1, "1", []any{1.0}, map[string]any{"s": "true"}}},
	}
)

func dataType() Variant {
	types := map[string]Type{}
	for _, f := range fields {
		types[f.name] = f.typ
	}
	return Record(types, Absent)
}

func check(source string, want Want) Result {
	checker := Checker{Budget: 1_000_000}
	return checker.Check(Query{Template: tmpl.Parse(source), Data: dataType(), Want: want})
}

type generator struct{ *rand.Rand }

func (g generator) oneOf(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) data() map[string]any {
	data := map[string]any{}
	for _, f := range fields {
		if v := f.values[g.IntN(len(f.values))]; v != (absent{}) {
			data[f.name] = v
		}
	}
	return data
}

func (g generator) operand(depth int) string {
	switch choice := g.IntN(10); {
	case choice < 4:
		return g.oneOf(".", "$.") + fields[g.IntN(len(fields))].name + g.oneOf("", "", "", "", "", ".s", ".z", ".z.s")
	case choice < 6 && depth > 0:
		return "(" + g.pipeline(depth-1) + ")" + g.oneOf("", "", "", ".s")
	case choice < 8:
		return g.oneOf(".", "$v", "$v", "$v.s", ".nope")
	default:
		return g.oneOf("0", "1", "3", "-1", "0.0", "3.0", "1e0", "'a'", "0x1", "true", "false", "nil", `""`, `"s"`, `"z"`, `"true"`, `"[1]"`)
	}
}

func (g generator) pipeline(depth int) string {
	one := func() string { return g.operand(depth) }
	unary := g.oneOf("not", "len", "json", "json", "quote", "fromJson", "print", "println", "html", "slice", "index", "and", "call")
	binary := g.oneOf("eq", "ne", "lt", "le", "gt", "ge", "and", "or", "index", "slice", "print")
	format := strconv.Quote(g.oneOf("%v", "%d", "%s", "%.0f", "%t", "%q", "%5v", "%x", "[%v]", "%v%v", "%%", "%[1]v", "%T", "%c", "1"))
	switch g.IntN(9) {
	case 0, 1:
		return unary + " " + one()
	case 2, 3:
		return binary + " " + one() + " " + one()
	case 4:
		return one() + " | " + g.oneOf(unary, binary+" "+one(), "printf "+format, one())
	case 5:
		return g.oneOf("printf "+format+" "+one(), binary+" "+one()+" "+one()+" "+one())
	default:
		return one()
	}
}

func (g generator) nodes(depth int) string {
	var source strings.Builder
	for range 1 + g.IntN(3)/2 {
		switch choice := g.IntN(10); {
		case choice < 2:
			source.WriteString(g.oneOf("true", "1", "[", "]", "t", " ", "nu", "-", `{"a":`, " } "))
		case choice < 5 && depth > 0:
			opening := g.oneOf("if ", "with ", "range ", "range ", "range $v := ", "range $i, $v := ", "range $v = ", "with $v := ")
			body := g.nodes(depth - 1)
			if strings.HasPrefix(opening, "range") {
				body += g.oneOf("", "", "{{if $v}}{{break}}{{end}}", "{{continue}}x")
			}
			fmt.Fprintf(&source, "{{%s%s}}%s%s{{end}}", opening, g.pipeline(1), body, g.oneOf("", "{{else}}"+g.nodes(depth-1)))
		default:
			fmt.Fprintf(&source, "{{%s%s}}", g.oneOf("", "", "", "", "$v = ", "$v := "), g.pipeline(1))
		}
	}
	return source.String()
}

var vmcpFunctions = template.FuncMap{
	"quote": strconv.Quote,
	"json": func(v any) (string, error) {
		encoded, err := json.Marshal(v)
		return string(encoded), err
	},
	"fromJson": func(s string) (v any, err error) {
		err = json.Unmarshal([]byte(s), &v)
		return v, err
	},
}

// TestWhatAlwaysFailsFailsInGo holds the interpreter to text/template itself.
func TestWhatAlwaysFailsFailsInGo(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 1))}
	var neverRan, proven int
	for range 4000 {
		source := "{{$v := .b}}" + g.nodes(2)
		compiled, err := template.New("").Funcs(vmcpFunctions).Parse(source)
		if err != nil {
			continue
		}
		var rendered []string
		for range 30 {
			var out strings.Builder
			if compiled.Execute(&out, g.data()) == nil {
				rendered = append(rendered, out.String())
			}
		}
		for want := WantText; want <= WantObject; want++ {
			alwaysFails := check(source, want).AlwaysFails
			for _, out := range rendered {
				if alwaysFails && want.Accepts(out) {
					t.Fatalf("%s is said never to render %s, but rendered %q", source, want, out)
				}
			}
			if want == WantText && len(rendered) == 0 {
				neverRan++
				if alwaysFails {
					proven++
				}
			}
		}
	}
	t.Logf("proved %d of the %d templates that never ran", proven, neverRan)
	if neverRan < 500 || proven < neverRan*8/10 {
		t.Errorf("proved only %d of the %d templates that never ran", proven, neverRan)
	}
}

func TestVerdicts(t *testing.T) {
	branches := strings.Repeat("{{if lt .i .i}}a{{end}}", 20)
	for _, c := range []struct {
		source  string
		want    Want
		verdict string
	}{
		{`{{gt .n 0}}`, WantCondition, "always"},
		{`{{gt .n 0.0}}`, WantCondition, "sound"},
		{`{{eq .def 3}}`, WantCondition, "sometimes"},
		{`{{len .opt}}`, WantInteger, "sometimes"},
		{`{{if .opt}}{{len .opt}}{{else}}0{{end}}`, WantInteger, "sound"},
		{`{{and .opt (gt (len .opt) 2)}}`, WantText, "slip"},
		{`{{if eq .s "a"}}true{{end}}{{if ne .s "a"}}false{{end}}`, WantCondition, "sound"},
		{`{{if gt .f 1.0}}true{{end}}{{if le .f 1.0}}false{{end}}`, WantCondition, "sound"},
		{`{{if .b}}true{{end}}`, WantCondition, "sometimes"},
		{`{{.l}}`, WantArray, "sometimes"},
		{`[{{range $i, $r := .rs}}{{if $i}},{{end}}{{json $r}}{{end}}]`, WantArray, "sound"},
		{`[{{range .rs}}{{json .}}{{end}}]`, WantArray, "sometimes"},
		{`{{$found := false}}{{range .rs}}{{if eq .s "a"}}{{$found = true}}{{end}}{{end}}{{$found}}`, WantCondition, "sound"},
		{`{{range .l}}{{.name}}{{end}}`, WantText, "sometimes"},
		{`{{index .l 0}} {{(fromJson .s).a.b}} {{or .opt "none"}}`, WantText, "sound"},
		{`{{gt (fromJson (json .def)) 3.0}}`, WantCondition, "sound"},
		{`{{template "nowhere"}}`, WantText, "always"},
		{branches, WantText, "sound"},
		{branches + `{{len .n}}`, WantText, "always"},
		{branches + `x`, WantCondition, "unfinished"},
	} {
		result := check(c.source, c.want)
		verdict := "sound"
		switch {
		case result.AlwaysFails:
			verdict = "always"
		case result.Unfinished:
			verdict = "unfinished"
		case result.Failure != nil:
			verdict = "sometimes"
		case len(result.Slips) > 0:
			verdict = "slip"
		}
		if verdict != c.verdict {
			t.Errorf("%s as %s: %s, want %s (%+v)", c.source, c.want, verdict, c.verdict, result.Failure)
		}
	}
}

func TestWorkIsBoundedByTheBudget(t *testing.T) {
	for name, source := range map[string]string{
		"nested ranges":      strings.Repeat("{{range $.l}}", 500) + strings.Repeat("{{end}}", 500),
		"a long range":       "{{range 1000000000}}{{range 1000000000}}x{{end}}{{end}}",
		"doubling strings":   `{{$v := "ab"}}` + strings.Repeat(`{{$v = print $v $v}}`, 500) + "{{$v}}",
		"escapes":            `{{$v := "\""}}` + strings.Repeat(`{{$v = json $v}}`, 500) + "{{$v}}",
		"a repeated string":  `{{$v := "` + strings.Repeat("a", 30_000) + `"}}` + strings.Repeat("{{$v}}", 5000),
		"trips through JSON": "{{$v := .m" + strings.Repeat("|json|fromJson", 2000) + "}}" + strings.Repeat("{{$v.s}}", 2000),
		"a wide format":      strings.Repeat(`{{printf "%999999d" 1}}`, 500),
		"recursion":          `{{define "a"}}{{template "a"}}{{template "a"}}{{end}}{{template "a"}}`,
	} {
		const budget = 20_000
		q := Query{Template: tmpl.Parse(source), Data: dataType(), Want: WantCondition}
		checker := Checker{Budget: budget}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		checker.Check(q)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20 {
			t.Errorf("%s: allocated %d bytes in %d steps", name, allocated, budget-checker.Budget)
		}
	}
}
