package yamlfile

import (
	"bytes"
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/expect"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func TestAFaultHidesNoOtherDocument(t *testing.T) {
	contents := Parse(File{Name: "f"}, []byte("a: b: c\n---\nkind: List\nitems:\n- {kind: One}\n- kind: \"\\x54wo\"\n  spec: {on: yes}\n"))
	if len(contents.Faults) != 1 || len(contents.Mappings) != 2 {
		t.Fatalf("got %+v", contents)
	}
	expect.Contains(t, contents.Err().Error(), "f:1: not valid YAML")
	second := contents.Mappings[1]
	if got := string(second.JSON); got != `{"kind":"Two","spec":{"true":true}}` {
		t.Errorf("got %s", got)
	}
	if at, depth := second.Locate(toolhive.SpecPath.Child("absent")); at.String() != "f:7:3" || depth != 1 {
		t.Errorf("got %s at depth %d", at, depth)
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"f.json", "{\n\"a\": 1,\n}", "f.json:2:7: not valid JSON: there is a comma after the last item"},
		{"f", "a: b\nc: {{.x}} d\n", "f:2:4: not valid YAML: a value that starts with {{ must be in quotes"},
		{"f", "a:\n\tb: c\n", "indented with tabs"},
		{"f", "a: &a [*a]\n", "aliases expand past the limit"},
	} {
		err := Parse(File{Name: test.name}, []byte(test.text)).Err()
		if err == nil {
			t.Fatalf("no fault in %q", test.text)
		}
		expect.Contains(t, err.Error(), test.want)
	}
}

func TestAnEditKeepsTheEncodingAndTheOtherDocuments(t *testing.T) {
	for before, want := range map[string]string{
		"\ufeffa\r\n---\r\nb\r\n":                       "\ufeffa\r\n---\r\nB\r\n",
		"a # caf\xe9\n---\nb":                           "a # caf\xe9\n---\nB",
		"\xff\xfea\x00\n\x00-\x00-\x00-\x00\n\x00b\x00": "\xff\xfea\x00\n\x00-\x00-\x00-\x00\n\x00B\x00",
	} {
		got, err := EditDocuments(File{}, []byte(before), []int{1}, func(_ int, text []byte) ([]byte, error) { return bytes.ToUpper(text), nil })
		expect.NoError(t, err)
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
