package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// Check is the result of the check command.
type Check struct {
	Findings []Finding `json:"findings"`
	Servers  []Server  `json:"servers"`
	// Releases are those that were assumed, each once.
	Releases []Release `json:"releases"`
	Notes    []string  `json:"notes"`
	Summary  Summary   `json:"summary"`
	// Fixed is set with --fix.
	Fixed *Fixed `json:"fixed,omitzero"`
	// Alone counts the definitions and tool configs that no vMCP uses.
	Alone int `json:"-"`
}

// Summary counts findings. The unverified ones are among the others.
type Summary struct {
	Deny       int `json:"deny"`
	Warn       int `json:"warn"`
	Unverified int `json:"unverified"`
}

// A Finding is a policy.Weighed, placed in its file if it has one. One about a part of the
// input that was not read has no namespace, kind, name or field.
type Finding struct {
	Rule              policy.ID     `json:"rule"`
	Level             policy.Level  `json:"level"`
	Namespace         string        `json:"namespace"`
	Kind              toolhive.Kind `json:"kind"`
	Name              string        `json:"name"`
	Field             string        `json:"field"`
	manifest.Position `json:",inline"`
	Message           string `json:"message"`
	Remedy            string `json:"remedy,omitzero"`
	Note              string `json:"note,omitzero"`
	Unverified        bool   `json:"unverified"`
	// UsedBy names the vMCPs through which a finding in another object was found.
	UsedBy   []string `json:"usedBy,omitempty"`
	Variants []string `json:"variants,omitempty"`
	// AlsoIn names, as NAMESPACE/NAME, the other objects that are built from the same text and have the same fault.
	AlsoIn []string `json:"alsoIn,omitempty"`
	// Backends are those whose tools are unknown, if the finding is about that.
	Backends []string `json:"backends,omitempty"`
	// Template is the Helm template that the object was rendered from.
	Template string `json:"template,omitzero"`
	// Fixable is set if the finding has a fix that --fix would try.
	Fixable bool `json:"fixable,omitzero"`
	// NotFixed says why --fix left it.
	NotFixed string `json:"notFixed,omitzero"`
	// Fixes are the ways to end it, each as changes to files. Only SARIF has them.
	Fixes [][]manifest.FileChange `json:"-"`
}

// Add appends a finding, and counts it.
func (c *Check) Add(f Finding) {
	c.Findings = append(c.Findings, f)
	if f.Level == policy.Deny {
		c.Summary.Deny++
	} else {
		c.Summary.Warn++
	}
	if f.Unverified {
		c.Summary.Unverified++
	}
}

// Sort puts what is wrong before what was not checked, and denials first in each.
func (c *Check) Sort() {
	slices.SortStableFunc(c.Findings, func(a, b Finding) int {
		switch {
		case a.Unverified == b.Unverified:
			return cmp.Compare(a.Level, b.Level)
		case a.Unverified:
			return 1
		default:
			return -1
		}
	})
}

// subject gives the rule, the object and the field.
func (f *Finding) subject() string {
	if f.Kind == "" {
		return fmt.Sprintf("[%s]", f.Rule)
	}
	objects := []string{word(f.Namespace + "/" + f.Name)}
	for _, other := range f.AlsoIn {
		objects = append(objects, word(other))
	}
	s := fmt.Sprintf("[%s] %s %s", f.Rule, f.Kind, text.Join(objects))
	if f.Field != "" {
		s += ", " + f.Field
	}
	if len(f.UsedBy) > 0 {
		s += ", as used by " + text.QuoteAll(f.UsedBy)
	}
	return s + inVariants(f.Variants...)
}

func withoutEmpty(sentences ...string) []string {
	return slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
}

// String is the finding on one line, without its position. The remedy is last, since it may end in a command.
func (f *Finding) String() string {
	return f.subject() + ": " + strings.Join(withoutEmpty(f.Message, f.Note, f.NotFixed, f.Remedy), " ")
}

// fileForCI returns where a CI system can show the finding, which is nowhere if File is empty.
// A template's lines are not those of its output, so a finding goes at its top.
func (f *Finding) fileForCI() manifest.Position {
	switch {
	case f.Template != "":
		return manifest.Position{File: f.Template, Line: 1, Column: 1}
	case f.File == manifest.StdinName:
		return manifest.Position{}
	default:
		return manifest.Position{File: f.File, Line: max(f.Line, 1), Column: max(f.Column, 1)}
	}
}

// notes are all that qualifies the verdict, and that no finding says.
func (c *Check) notes() []string {
	reported := map[string]bool{}
	for _, f := range c.Findings {
		for _, name := range f.Backends {
			reported[name] = true
		}
	}
	var backends []Backend
	for _, s := range c.Servers {
		for _, b := range s.Backends {
			if b.Known || !reported[b.Name] {
				backends = append(backends, b)
			}
		}
	}
	notes := slices.Concat(c.Notes, describeEvidence(backends), describeNotChecked(c.Servers))
	for _, r := range c.Releases {
		notes = append(notes, r.sentence())
	}
	return notes
}

func (c *Check) verdict() string {
	verdict := "Checked " + text.Count(len(c.Servers), "vMCP")
	if c.Alone > 0 {
		verdict += fmt.Sprintf(", and %s that no vMCP uses", text.Count(c.Alone, "object"))
	}
	verdict += ": "
	if len(c.Findings) == 0 {
		return verdict + "no findings."
	}
	verdict += text.Count(c.Summary.Deny, "denial") + ", " + text.Count(c.Summary.Warn, "warning") + "."
	if n := c.Summary.Unverified; n > 0 {
		verdict += fmt.Sprintf(" %s could not be verified.", text.Count(n, "thing"))
	}
	fixable := 0
	for _, f := range c.Findings {
		if f.Fixable {
			fixable++
		}
	}
	if fixable > 0 && c.Fixed == nil {
		verdict += fmt.Sprintf(" Try --fix for %d of the findings.", fixable)
	}
	return verdict
}

// Text writes findings as a compiler would. Those that are unverified come last, under a heading.
func (c *Check) Text(p *Page) {
	for i, f := range c.Findings {
		if i == len(c.Findings)-c.Summary.Unverified {
			p.line(bold, "Not checked:")
			p.line(plain, "")
		}
		tint := yellow
		if f.Level == policy.Deny {
			tint = red
		}
		at := ""
		if f.File != "" {
			at = f.Position.String() + ": "
		}
		if f.Template != "" {
			at += "(from " + f.Template + ") "
		}
		p.line(tint, "%s%s %s", at, f.Level, f.subject())
		for _, sentence := range withoutEmpty(f.Message, f.Remedy, f.Note, f.NotFixed) {
			p.line(plain, "    %s", sentence)
		}
		p.line(plain, "")
	}
	p.Notes(c.notes())
	p.line(bold, "%s", c.verdict())
}
