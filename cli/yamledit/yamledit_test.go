package yamledit_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/yamledit"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// edit reads "OP PATH [JSON or PATH]", where a path is keys and positions with dots between.
func edit(written string) finding.Edit {
	path := func(dotted string) (p *toolhive.Path) {
		for step := range strings.SplitSeq(dotted, ".") {
			if index, err := strconv.Atoi(step); err == nil {
				p = p.At(index)
			} else {
				p = p.Child(step)
			}
		}
		return p
	}
	words := strings.SplitN(written+" ", " ", 3)
	e := finding.Edit{Op: finding.Op(words[0]), Place: toolhive.Place{Path: path(words[1])}}
	if argument := strings.TrimSpace(words[2]); e.Op == finding.OpMove {
		e.To = path(argument)
	} else {
		e.Value = jsontext.Value(argument)
	}
	return e
}

func TestOnlyTheFieldsTextChanges(t *testing.T) {
	for _, test := range []struct{ before, edit, after string }{
		{"a:   x   # c\n\nb: y\n", `set a "z"`, "a:   z   # c\n\nb: y\n"},
		{"a: 'it''s'\n", `set a "z"`, "a: 'z'\n"},
		{"a: \"x\\\" y\" # c\n", `set a "z"`, "a: \"z\" # c\n"},
		{"a: \"1\"\n", `set a 1`, "a: 1\n"},
		{"a: x\n", `set a "yes"`, "a: \"yes\"\n"},
		{"a: x\n", `set a "{{.p}}"`, "a: '{{.p}}'\n"},
		{"é: {é: x, b: y}\n", `set é.b "p,q"`, "é: {é: x, b: 'p,q'}\n"},
		{"a: one\n  two\nb: y\n", `set a "z"`, "a: z\nb: y\n"},
		{"a: |\n  one\n  two\nb: y\n", `set a "z"`, "a: z\nb: y\n"},
		{"a: x # c\nb: y\n", `set a "p\nq\n"`, "a: | # c\n  p\n  q\nb: y\n"},
		{"a: &n x\nb: *n\n", `set b "z"`, "a: &n x\nb: z\n"},
		{"a: &n x\n", `set a "z"`, "a: &n z\n"},
		{"a:\n    b: 1 # c\nd: 2", `set a.e.f true`, "a:\n    b: 1 # c\n    e:\n        f: true\nd: 2"},
		{"a:\n  b: |\n    text\n\nd: 2\n", `set a.c 1`, "a:\n  b: |\n    text\n  c: 1\n\nd: 2\n"},
		{"a: # c\nb: 1\n", `set a.c 1`, "a: # c\n  c: 1\nb: 1\n"},
		{"a:\nb: 1\n", `set a 2`, "a: 2\nb: 1\n"},
		{"a: {}\nb: 1\n", `set a.c 1`, "a:\n  c: 1\nb: 1\n"},
		{"a: {b: 1}\n", `set a.c.d [1]`, "a: {b: 1, c: {d: [1]}}\n"},
		{"a: team\n", `set a {"name":"team"}`, "a:\n  name: team\n"},
		{"a: [] # c\n", `append a {"w":"x"}`, "a: # c\n  - w: x\n"},
		{"a: [1, 2,]\n", `append a 3`, "a: [1, 2, 3,]\n"},
		{"a:\n- w: x\n  f: [y-z] # c\nb: 1\n", `append a {"w":"v"}`, "a:\n- w: x\n  f: [y-z] # c\n- w: v\nb: 1\n"},
		{"a:\n  - {w: x}\n", `append a {"w":"v"}`, "a:\n  - {w: x}\n  - {w: v}\n"},
		{"a:\n- 1\nb:\n  c: 1\n", `append b.d 2`, "a:\n- 1\nb:\n  c: 1\n  d:\n  - 2\n"},
		{"a: [1]\n", `append a 1`, "a: [1]\n"},
		{"{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}", `append a.c {"w":"x"}`, "{\n\t\"a\": {\n\t\t\"b\": 1,\n\t\t\"c\": [{\"w\": \"x\"}]\n\t}\n}"},
		{"a: 1\nb:\n  - 2\nc: 3\n", `remove b`, "a: 1\nc: 3\n"},
		{"a: 1 # c\nb: 2\n", `remove a`, "# c\nb: 2\n"},
		{"a:\n  b: 1\nc: 2\n", `remove a.b`, "a: {}\nc: 2\n"},
		{"- a: 1\n  b: 2\n", `remove 0.a`, "- b: 2\n"},
		{"{a: 1, b: 2}\n", `remove a`, "{b: 2}\n"},
		{"{a: 1, b: [2]}\n", `remove b`, "{a: 1}\n"},
		{"'a': 1 # c\nb: 2\n", `move a z`, "'z': 1 # c\nb: 2\n"},
		{"a: deny\nb:\n  c: 2\n", `move a b.a`, "b:\n  c: 2\n  a: deny\n"},
		{"a:\n  m: x\n    # c\n\n      # d\n  # e\nb: 1\n", `set a.c.d "p\nq\n"`, "a:\n  m: x\n    # c\n\n      # d\n  c:\n    d: |\n      p\n      q\n  # e\nb: 1\n"},
		{"a:\n  m: x\n         \nb: 1\n", `set a.c "p\nq\n"`, "a:\n  m: x\n  c: |\n    p\n    q\n\nb: 1\n"},
		{"a:\n  m: x\n     # c\nb: 1\n", `set a.m "p\nq\n"`, "a:\n  m: |\n    p\n    q\n  # c\nb: 1\n"},
		{"a:\n  m: x", `set a.c "p\nq\n"`, "a:\n  m: x\n  c: |\n    p\n    q\n"},
		{"a:\n  m: |+\n    x\n\nb: 1\n", `set a.c 1`, "a:\n  m: |+\n    x\n\n  c: 1\nb: 1\n"},
		{"a: caf\xe9\nb: x\n", `set b "z"`, "a: caf\xe9\nb: z\n"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			before, want := strings.ReplaceAll(test.before, "\n", lineEnd), strings.ReplaceAll(test.after, "\n", lineEnd)
			got, err := yamledit.Apply([]byte(before), edit(test.edit))
			if err != nil || string(got) != want {
				t.Errorf("%s on %q:\n got %q, %v\nwant %q", test.edit, before, got, err, want)
			}
		}
	}
}

func TestAnEditThatWouldDoMoreIsRefused(t *testing.T) {
	for _, test := range []struct{ before, edit, reason string }{
		{"a: &n x\nb: *n\n", `set a "z"`, "anchor"},
		{"a: &n {c: 1}\nb: {<<: *n}\n", `set b.c 2`, "anchor"},
		{"a:\n  # Why.\n  - 1\nb: 2\n", `remove a`, "comment"},
		{"a: &n 1\nb: *n\nc:\n  d: |\n    x", `set c.e 1`, "cannot be edited"},
		{"a: [1]\n", `set a.3.b 1`, "cannot be edited"},
	} {
		if got, err := yamledit.Apply([]byte(test.before), edit(test.edit)); err == nil || !strings.Contains(err.Error(), test.reason) {
			t.Errorf("%s on %q: got %q, %v", test.edit, test.before, got, err)
		}
	}
}

// FuzzApply holds that no text makes an edit panic, and that to make one twice changes nothing.
func FuzzApply(f *testing.F) {
	for _, seed := range []string{"a:\n  b: [1, {c: 'x'}]\n", "a: &n\n  b: >\n    x\nc: *n\n", "? a\n: b: !!str\n", "{a, b: }"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, written := range []string{`set a.b "x"`, `append a.b 1`, `remove a.b`, `move a.b c.d`, `move a c`} {
			once, err := yamledit.Apply([]byte(text), edit(written))
			if err != nil {
				continue
			}
			if twice, err := yamledit.Apply(once, edit(written)); err == nil && string(twice) != string(once) {
				t.Errorf("%s: %q, and then %q", written, once, twice)
			}
		}
	})
}
