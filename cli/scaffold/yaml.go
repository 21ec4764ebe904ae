package scaffold

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/release"
)

// A page gathers the lines of the file. No text from the repository can start a line of its own.
type page struct{ bytes.Buffer }

func (p *page) line(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	p.WriteString(text.Plain(line, len(line)) + "\n")
}

// key starts the paragraph of a key.
func (p *page) key(comments ...string) {
	p.line("")
	for _, comment := range comments {
		p.line("# %s", comment)
	}
}

// files sets a key to the first of some files, and offers the others.
func (p *page) files(key string, files []string) {
	p.line("%s: %s", key, scalar(files[0]))
	for _, other := range files[1:] {
		p.line("# %s: %s", key, scalar(other))
	}
}

var plainScalar = regexp.MustCompile(`^[\w.][\w./-]*$`)

func scalar(s string) string {
	if plainScalar.MatchString(s) && s != "null" {
		return s
	}
	return strconv.Quote(s)
}

// YAML returns the settings file. What would run a command, or accept that something is not checked, is commented out.
func (d *Draft) YAML() []byte {
	var p page
	p.line("# The settings of vmcp-guard. Paths are relative to this file, and a flag wins over it.")
	p.line("# A pull request can edit it, so put it and the guardrails under CODEOWNERS.")

	p.key("The backends' tool lists, for checks with no cluster. The snapshot command writes this file.")
	p.files("snapshot", append([]string{d.snapshotToName()}, d.Snapshots[min(1, len(d.Snapshots)):]...))

	p.key("The guardrails that every vMCP must keep. Give the webhook the same ones.")
	if len(d.Guardrails) > 0 {
		p.files("guardrails", d.Guardrails)
	} else {
		p.line("# guardrails: guardrails.yaml")
	}

	d.writeRelease(&p)

	p.key("Levels of rules: deny, warn or off. This one fails on all that could not be checked.")
	p.line("# rules: {unverified: deny}")

	d.writeExclude(&p)
	d.writeBackends(&p)

	p.key("Callers to show beside the groups and roles that the policies name, each with its token's claims.")
	p.line("# audiences:")
	p.line("#   finance: {sub: ada, department: finance}")
	return p.Bytes()
}

// writeRelease leaves a detected release unset, so that it follows the repository's upgrades.
func (d *Draft) writeRelease(p *page) {
	p.key("The ToolHive release that you run.")
	switch {
	case d.GivenRelease.Known():
		p.line("toolhiveVersion: %s", d.GivenRelease.Version())
	case len(d.installed) > 0:
		for _, r := range d.installed {
			p.line("# Detected: %s.", r)
		}
		p.line("# Leave it unset to follow your upgrades.")
		p.line("# toolhiveVersion: %s", d.installed[0].Version())
	default:
		p.line("# While it is unset, only what breaks on both %s and %s is denied.", release.LastRun, release.Newest)
		p.line("# toolhiveVersion: %s", release.LastRun)
	}
}

func (d *Draft) writeExclude(p *page) {
	p.key("Paths and remote URLs to skip.")
	if len(d.unread) == 0 {
		p.line("# exclude: [attic/*]")
		return
	}
	p.line("# These parts could not be read, and are reported as unverified until you accept them here.")
	p.line("exclude:")
	for _, u := range d.unread {
		p.line("  ## %s", u)
		if u.Exclusion != "" {
			p.line("  # - %s", scalar(u.Exclusion))
		}
	}
}

func (d *Draft) writeBackends(p *page) {
	p.key("How to list backends with no cluster: a URL, stdio:COMMAND or file:PATH for each.",
		"Only snapshot --from-config uses these. Read them before you run it on someone else's branch.")
	if len(d.unlisted) == 0 {
		p.line("# backends:")
		p.line("#   time: stdio:uvx mcp-server-time")
		return
	}
	namesakes := map[string]int{}
	for _, b := range d.unlisted {
		namesakes[b.name]++
	}
	p.line("backends:")
	for _, b := range d.unlisted {
		name := b.name
		if namesakes[name] > 1 {
			name = b.namespace + "/" + name
		}
		p.line("  # %s: stdio:COMMAND", scalar(name))
	}
}
