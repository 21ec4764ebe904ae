// Package report holds what the commands print, and writes it in each format.
// Whatever came from a file or a backend stays text in all of them.
package report

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/catalog"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/crd"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A Server names a vMCP, and says what is known of its backends.
type Server struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Variant is the directory in which it is so, if others define it too.
	Variant  string    `json:"variant,omitzero"`
	Release  Release   `json:"release"`
	Backends []Backend `json:"backends"`
	// NotChecked are its parts that no rule covers. Only check sets it.
	NotChecked []*crd.Part `json:"notChecked,omitempty"`
}

// A Release is the ToolHive that a report assumes.
type Release struct {
	Version string `json:"version"`
	// Detected is false if nothing told which release is installed.
	Detected bool `json:"detected"`
	// Origin says how it is known, if it is.
	Origin string `json:"origin,omitzero"`
	// Note is set if it is outside the range that is modelled.
	Note string `json:"note,omitzero"`
}

// ReleaseOf describes a release.
func ReleaseOf(r release.Release) Release { return Release{r.Version(), r.Known(), r.Origin, r.Note()} }

func (r Release) sentence() string {
	if !r.Detected {
		return "Checked for " + release.Release{}.String() + ". Pass --toolhive-version to name yours."
	}
	return strings.TrimSpace("Assumed ToolHive " + r.Version + ", " + r.Origin + ". " + r.Note)
}

func (s *Server) String() string { return word(s.Namespace+"/"+s.Name) + inVariants(s.Variant) }

// Snapshot is the evidence of a backend whose tools come from a snapshot.
const Snapshot catalog.Evidence = "snapshot"

// A Backend is one backend's evidence.
type Backend struct {
	Name     string           `json:"name"`
	Evidence catalog.Evidence `json:"evidence"`
	// Reason says why the evidence is not live, if that is a surprise.
	Reason string `json:"reason,omitzero"`
	// Known is false if there is no tool list at all.
	Known bool `json:"known"`
}

// evidence returns the sentences that say what the server's tools were worked out from.
func (s *Server) evidence() []string {
	sentences := describeEvidence(s.Backends)
	if s.Release.Version != "" {
		sentences = append(sentences, s.Release.sentence())
	}
	return sentences
}

// describeEvidence returns a sentence for each way in which some backends were not live.
func describeEvidence(backends []Backend) []string {
	type cause struct {
		evidence catalog.Evidence
		reason   string
	}
	var causes []cause
	names := map[cause][]string{}
	seen := map[Backend]bool{}
	for _, b := range backends {
		if b.Evidence == catalog.Live || seen[b] {
			continue
		}
		seen[b] = true
		c := cause{b.Evidence, b.Reason}
		if names[c] == nil {
			causes = append(causes, c)
		}
		names[c] = append(names[c], b.Name)
	}
	var sentences []string
	for _, c := range causes {
		sentence := "The tools of " + text.QuoteAll(names[c])
		switch c.evidence {
		case Snapshot:
			sentence += " come from the snapshot"
		case catalog.Declared:
			sentence += " are as declared, not listed live"
		case catalog.LastKnown:
			sentence += " are as last known"
		default:
			sentence += " are unknown"
		}
		if c.reason != "" {
			sentence += text.Agree(len(names[c]), ": ", ". For each: ") + c.reason
		}
		sentences = append(sentences, sentence+".")
	}
	return sentences
}

func inVariants(variants ...string) string {
	if len(variants) == 0 || variants[0] == "" {
		return ""
	}
	return " in " + text.QuoteAll(variants)
}

// word quotes a name unless it is plain.
func word(s string) string {
	if s != "" && text.IsWord(strings.NewReplacer(".", "", "/", "").Replace(s)) {
		return s
	}
	return strconv.Quote(s)
}

// maxLine is far above any line of our own making.
const maxLine = 20_000

var runnerCommands = strings.NewReplacer("##[", `##\x5b`, "##vso[", `##vso\x5b`)

// Line makes s safe as one line of a terminal or a CI log. Runners obey a line
// that starts with "::", and "##[" or "##vso[" anywhere in it.
func Line(s string) string {
	s = runnerCommands.Replace(text.Plain(s, maxLine))
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	return s
}

// A colour is the parameter of an ANSI escape. The empty one changes nothing.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// A Page gathers output. It is coloured if Colour is set.
type Page struct {
	bytes.Buffer
	Colour bool
	// files holds the paths that inRepository has looked at.
	files *tree.Tree
}

func (p *Page) line(c colour, format string, args ...any) {
	s := Line(fmt.Sprintf(format, args...))
	if p.Colour && c != plain {
		s = "\x1b[" + string(c) + "m" + s + "\x1b[0m"
	}
	p.WriteString(s + "\n")
}

// Notes writes sentences that are no findings.
func (p *Page) Notes(notes []string) {
	for _, note := range notes {
		p.line(faint, "note: %s", note)
	}
}

// JSON writes any report.
func JSON(p *Page, report any) error {
	data, err := json.Marshal(report, jsonutil.Lenient, json.Deterministic(true), jsontext.WithIndent("  "))
	p.Write(PrintableJSON(append(data, '\n')))
	return err
}

// PrintableJSON returns the same JSON, with all escaped that a terminal or a CI runner would act on.
func PrintableJSON(data []byte) []byte {
	var out []byte
	previous := ' '
	for _, r := range string(data) {
		if r == '\n' || strconv.IsPrint(r) && (r != '#' || previous != '#') {
			out = utf8.AppendRune(out, r)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
		previous = r
	}
	return out
}
