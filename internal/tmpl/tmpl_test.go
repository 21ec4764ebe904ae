package tmpl_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"text/template"

	"vmcp-guard.dev/vmcp-guard/internal/tmpl"
)

// In want, a leading ! marks a reference that is unguarded, and ~ one that is not plain.
var references = map[string]string{
	`{{.params.a.b}} {{quote .params.c}}`:                                  "!params.a.b !params.c",
	`{{json .params.a}} {{.params.b | or "x"}} {{$v := .params.c}}`:        "params.a params.b params.c",
	`{{if .params.a}}{{.params.a}}{{.params.b}}{{end}}{{.params.a}}`:       "params.a params.a !params.b !params.a",
	`{{range .params.a}}{{.name}}{{$.params.b}}{{else}}{{.vars}}{{end}}`:   "params.a !~params.b !vars",
	`{{index .steps "a-b" "output"}} {{(index .steps "c").output.text}}`:   "!~steps.a-b.output !~steps.c.output.text",
	`{{index .steps .params.id}} {{(fromJson .steps.a.output.text).id}}`:   "!steps !params.id !steps.a.output.text",
	`{{$ = .params}}{{$.a}} {{define "t"}}{{.b}}{{end}}{{template "t" .}}`: "params",
}

func TestReferences(t *testing.T) {
	for source, want := range references {
		var got []string
		for _, ref := range tmpl.Parse(source).Refs {
			got = append(got, map[bool]string{true: "!"}[ref.Unguarded]+map[bool]string{false: "~"}[ref.Plain]+strings.Join(ref.Keys, "."))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestTheLimit(t *testing.T) {
	if got := tmpl.Parse(strings.Repeat("{{if 1}}", tmpl.MaxBytes)); !errors.Is(got.Err, tmpl.ErrTooLong) {
		t.Errorf("got %v", got.Err)
	}
}

func TestParsingAllocatesInProportionToTheSource(t *testing.T) {
	for name, source := range map[string]string{
		"a long index":   "{{index ." + strings.Repeat(` "a"`, 15_000) + "}}",
		"nested chains":  "{{" + strings.Repeat("(", 999) + "len .a" + strings.Repeat(").a", 999) + "}}",
		"many guards":    strings.Repeat("{{if .a.b}}", 1500) + strings.Repeat("{{.a.c}}", 4000) + strings.Repeat("{{end}}", 1500),
		"many variables": strings.Repeat("{{$a := 1}}", 3000) + strings.Repeat("{{$}}", 5000),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		tmpl.Parse(source)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
			t.Errorf("%s: allocated %d bytes", name, allocated)
		}
	}
}

func TestRewrites(t *testing.T) {
	always := func([]string) bool { return true }
	for _, c := range []struct{ got, want string }{
		{tmpl.Parse(`.params.a {{.params.a}} {{.params.ab}}`).RenameKey([]string{"params", "a"}, "b"), `.params.a {{.params.b}} {{.params.ab}}`},
		{tmpl.Parse(`{{.steps.a_b.output}}`).RenameKey([]string{"steps", "a_b"}, "a-b"), `{{(index .steps "a-b").output}}`},
		{tmpl.Parse(`{{.params.a}}{{$.params.a}}`).RenameKey([]string{"params", "a"}, "b"), ""},
		{tmpl.Parse(`params.a {{eq params.a " steps.b"}}`).AddDots(), `params.a {{eq .params.a " steps.b"}}`},
		{tmpl.Unbraced(`${params.a}/{steps.a-b.status} {{.params.c}}`, always), `{{.params.a}}/{{(index .steps "a-b").status}} {{.params.c}}`},
		{tmpl.Unbraced(`params.a == 'x'`, always), `{{eq .params.a "x"}}`},
		{tmpl.Unbraced(`not .params.a`, always), `{{not .params.a}}`},
		{tmpl.Unbraced(`see params.a and ${HOME}`, always), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

// FuzzTemplate holds us to text/template itself: a denial needs a template that it refuses.
func FuzzTemplate(f *testing.F) {
	for source := range references {
		f.Add(source)
	}
	f.Add(`{{and call eq ge gt html index js le len lt ne not or print printf println slice urlquery}}{{range 1}}{{break}}{{end}}`)
	extra := template.FuncMap{"json": strings.ToLower, "quote": strings.ToLower, "fromJson": strings.ToLower}
	f.Fuzz(func(t *testing.T, source string) {
		_, want := template.New("").Funcs(extra).Parse(source)
		if got := tmpl.Parse(source); (got == nil || !errors.Is(got.Err, tmpl.ErrTooLong)) && (got != nil && got.Err != nil) != (want != nil) {
			t.Errorf("got %+v, but text/template says %v", got, want)
		}
	})
}
