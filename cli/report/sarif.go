package report

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/docs"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
)

// The part of SARIF 2.1.0 that we write.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations [1]struct {
			Successful bool          `json:"executionSuccessful"`
			Notes      []sarifNotice `json:"toolExecutionNotifications"`
		} `json:"invocations"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID      policy.ID  `json:"id"`
		Summary sarifText  `json:"shortDescription"`
		Help    sarifHelp  `json:"help"`
		Default sarifLevel `json:"defaultConfiguration"`
	}
	sarifHelp struct {
		Text     string `json:"text"`
		Markdown string `json:"markdown,omitzero"`
	}
	sarifLevel struct {
		Level string `json:"level"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifNotice struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID      policy.ID `json:"ruleId"`
		RuleIndex   int       `json:"ruleIndex"`
		sarifNotice `json:",inline"`
		Locations   [1]sarifLocation `json:"locations"`
		Fixes       []sarifFix       `json:"fixes,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact sarifArtifact `json:"artifactLocation"`
			Region   sarifRegion   `json:"region"`
		} `json:"physicalLocation"`
		Logical [1]struct {
			Name string `json:"fullyQualifiedName"`
		} `json:"logicalLocations"`
	}
	sarifArtifact struct {
		URI string `json:"uri"`
	}
	sarifRegion struct {
		Line      int `json:"startLine"`
		Column    int `json:"startColumn"`
		EndLine   int `json:"endLine,omitzero"`
		EndColumn int `json:"endColumn,omitzero"`
	}
	sarifFix struct {
		Description sarifText     `json:"description"`
		Changes     []sarifChange `json:"artifactChanges"`
	}
	sarifChange struct {
		Artifact     sarifArtifact `json:"artifactLocation"`
		Replacements [1]struct {
			Deleted  sarifRegion `json:"deletedRegion"`
			Inserted sarifText   `json:"insertedContent"`
		} `json:"replacements"`
	}
)

// In a SARIF message, {0} is a placeholder and [text](target) is a link.
var sarifSyntax = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func sarifMessage(s string) sarifText { return sarifText{sarifSyntax.Replace(Line(s))} }

// SARIF writes a log for code scanning.
func (c *Check) SARIF(p *Page, version string) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints"}
	driver := &run.Tool.Driver
	driver.Name = "vmcp-guard"
	driver.Version = version
	for _, rule := range policy.Rules() {
		driver.Rules = append(driver.Rules, sarifRule{
			ID: rule.ID, Summary: sarifText{rule.Summary}, Default: sarifLevel{severity(rule.Default)},
			Help: sarifHelp{text.Suggest("To read about this rule, run", "vmcp-guard", "explain", string(rule.ID)), docs.Rule(string(rule.ID))},
		})
	}
	invocation := &run.Invocations[0]
	invocation.Successful = true
	for _, note := range c.notes() {
		invocation.Notes = append(invocation.Notes, sarifNotice{"note", sarifMessage(note)})
	}
	for _, f := range c.Findings {
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Rule, RuleIndex: slices.IndexFunc(driver.Rules, func(r sarifRule) bool { return r.ID == f.Rule }),
			sarifNotice: sarifNotice{severity(f.Level), sarifMessage(f.String())}, Locations: [1]sarifLocation{f.sarifLocation(p)}, Fixes: f.sarifFixes(p),
		})
	}
	return JSON(p, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifLocation makes a path up for what is in no file, since GitHub refuses a whole log if one result has none.
func (f *Finding) sarifLocation(p *Page) sarifLocation {
	var location sarifLocation
	name := f.Namespace + "/" + string(f.Kind) + "/" + f.Name
	if f.Kind == "" {
		name = f.File
	}
	location.Logical[0].Name = name
	at := f.fileForCI()
	switch {
	case at.File != "":
	case f.File == manifest.StdinName:
		at = manifest.Position{File: "stdin", Line: f.Line, Column: f.Column}
	default:
		at.File = "cluster/" + name
	}
	location.Physical.Artifact.URI = p.fileURI(at.File)
	location.Physical.Region = sarifRegion{Line: max(at.Line, 1), Column: max(at.Column, 1)}
	return location
}

func (f *Finding) sarifFixes(p *Page) []sarifFix {
	var fixes []sarifFix
	for _, files := range f.Fixes {
		fix := sarifFix{Description: sarifMessage(cmp.Or(f.Remedy, f.Message))}
		for _, file := range files {
			fix.Changes = append(fix.Changes, p.sarifChangeOf(file))
		}
		fixes = append(fixes, fix)
	}
	return fixes
}

// sarifChangeOf replaces the lines from the first that differs to the last.
func (p *Page) sarifChangeOf(file manifest.FileChange) sarifChange {
	before, after := linesOf(file.Before), linesOf(file.After)
	first := 1
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before = before[1:]
		after = after[1:]
		first++
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before = before[:len(before)-1]
		after = after[:len(after)-1]
	}
	end := manifest.Position{Line: first, Column: 1}.After([]byte(strings.Join(before, "")))
	change := sarifChange{Artifact: sarifArtifact{p.fileURI(file.Path)}}
	change.Replacements[0].Deleted = sarifRegion{first, 1, end.Line, end.Column}
	change.Replacements[0].Inserted.Text = strings.Join(after, "")
	return change
}

// fileURI starts from the repository's root, for a file that is in it.
func (p *Page) fileURI(file string) string {
	if fromRoot, found := p.inRepository(file); found {
		file = fromRoot
	}
	if filepath.IsAbs(file) {
		return (&url.URL{Scheme: "file", Path: path.Join("/", file)}).String()
	}
	return (&url.URL{Path: file}).String()
}
