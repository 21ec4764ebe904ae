package text_test

import (
	"slices"
	"strings"
	"testing"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

func TestTextStaysText(t *testing.T) {
	for got, want := range map[string]string{
		text.Quote("a\n\x1b[0m\u202e\xff\"é"):                  `"a\n\x1b[0m\u202e\xff\"é"`,
		text.Quote(strings.Repeat("é", 101)):                   `"` + strings.Repeat("é", 99) + `…"`,
		text.Quote(strings.Repeat("é", 100)):                   `"` + strings.Repeat("é", 100) + `"`,
		text.Plain("it's \"a\"\r\n", 20):                       `it's "a"\r\n`,
		text.QuoteAll([]string{"a", "b"}):                      `"a" and "b"`,
		text.Join([]string{"a", "b", "c", "d", "e", "f", "g"}): "a, b, c, d, e and 2 more",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"read_files", "read_file", "write_file", "b"}
	for name, want := range map[string]string{"raed_file": "read_file", "READ_FILES": "read_files", "read_filez": "read_file", "delete": "", "a": ""} {
		for range 2 {
			if got, _ := text.Nearest(name, slices.Values(candidates)); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
			slices.Reverse(candidates)
		}
	}
}

func TestOnlyChoicesAreCutWhereListsAreInFull(t *testing.T) {
	defer text.ListInFull()()
	names := slices.Repeat([]string{"a"}, 1000)
	if got := strings.Count(text.QuoteAll(names), `"a"`); got != 1000 {
		t.Errorf("QuoteAll shows %d names, want all", got)
	}
	if got := text.QuoteChoices(names); !strings.HasSuffix(got, `"a" and 800 more`) {
		t.Errorf("QuoteChoices gives %s", got)
	}
}
