package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"vmcp-guard.dev/vmcp-guard/test/expect"
)

const guardrails = "- {name: few, server: size(tools) < 3}\n"

// checkout makes a Git checkout with some files, and enters it. A file beside it holds a secret.
func checkout(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	files[".git/config"] = "SECRET"
	files["../outside/secret.yaml"] = "- SECRET: 1"
	for name, content := range files {
		path := filepath.Join("repository", name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	t.Chdir("repository")
}

// describe returns all that the settings of a directory give, or the first error.
func describe(start string) string {
	f, err := Find(start)
	if err != nil {
		return err.Error()
	}
	snapshot, err := f.Snapshot()
	if err != nil {
		return err.Error()
	}
	set, err := f.Guardrails()
	if err != nil {
		return err.Error()
	}
	backends, err := f.Backends()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s|%s|%t|%s|%s|%s|%q|%v", f, snapshot, set != nil, f.Release.Origin+f.Release.Version(), &f.Levels, f.Exclude, backends, f.Audiences)
}

func TestTheStoredFormatOpensHoweverItWasSaved(t *testing.T) {
	data, err := os.ReadFile("testdata/format-0.3.yaml")
	expect.NoError(t, err)
	clean := string(data)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	expect.NoError(t, err)
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		"markers": "---\n" + clean + "---\n# Nothing more.\n",
		"anchors": strings.NewReplacer("{groups: [sre]}", "{<<: &base {groups: [sre]}}", "unverified: deny", `<<: {"unverified": 'deny'}`).Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			checkout(t, map[string]string{Name: content, "guardrails.yaml": guardrails})
			equal(t, describe(""), `.vmcp-guard.yaml|tools.snapshot.json|true|as .vmcp-guard.yaml saysv0.44.0|client-limit=off,unverified=deny|[attic/*]|`+
				`["files=stdio:npx -y @modelcontextprotocol/server-filesystem /data" "team/wiki=http://localhost:8080/mcp" "time=file:lists/time.json"]|`+
				`[{finance map[department:finance level:3 sub:ada]} {on-call map[groups:[sre] sub:on-call]}]`)
		})
	}
}

func TestTheNearestFileWithinTheCheckoutCounts(t *testing.T) {
	checkout(t, map[string]string{
		Name: "snapshot: top.json", "a/b/x": "", "team/" + Name: "snapshot: ../shared/team.json", "team/prod/x": "",
		"vendored/.git": "", "../" + Name: "snapshot: beyond.json",
	})
	for start, want := range map[string]string{
		"": ".vmcp-guard.yaml|top.json|", "a/b": "../../.vmcp-guard.yaml|top.json|", "team/prod": "../.vmcp-guard.yaml|shared/team.json|",
		"vendored": "||", "../outside": "||",
	} {
		if got := describe(start); !strings.HasPrefix(got, want) {
			t.Errorf("from %q: got %s, want %s", start, got, want)
		}
	}
}

func TestFaultsAreNamedWithTheirPlace(t *testing.T) {
	for content, want := range map[string]string{
		"guardrail: g.yaml":             `1:1: unknown key "guardrail"; did you mean guardrails?`,
		"\nvmcp: rm":                    `2:1: unknown key "vmcp"; the keys are snapshot, guardrails, toolhiveVersion, rules, exclude, backends, audiences`,
		"snapshot: a\nsnapshot: b":      `2:1: the file has the key "snapshot" twice`,
		"snapshot: a\n---\nsnapshot: b": `3:1: the settings must be one YAML document, and this is a second`,
		"- snapshot":                    `1:1: the file must be a mapping, such as {snapshot: tools.snapshot.json}`,
		"snapshot: [a]":                 `1:11: snapshot must be the path of one file`,
		"snapshot: 'a":                  `1: not valid YAML: found unexpected end of stream`,
		"toolhiveVersion: latest":       `1:18: "latest" is not a ToolHive version, such as v0.69.1`,
		"rules: {unverified: false}":    `1:9: the level of "unverified" must be deny, warn or off`,
		"rules: [unverified=deny]":      `1:8: rules must be a mapping, such as {unverified: deny}`,
		"exclude: attic":                `1:10: exclude must be a list of patterns, such as [attic/*]`,
		"exclude: ['[']":                `1:11: cannot exclude "[": syntax error in pattern`,
		"backends: {a: SECRET}":         `1:12: backend "a" must be a name with a URL, stdio:COMMAND or file:PATH, and no space after that colon`,
		"audiences: {a: [sre]}":         `1:13: audience "a" must be a mapping of claims, each named once, such as {sub: ada, groups: [sre]}`,
		"guardrails: none.yaml":         `1:13: cannot read the guardrails in none.yaml: no such file or directory`,
		"guardrails: empty.yaml":        `1:13: empty.yaml has no guardrails; to run with none, leave out this key`,
	} {
		t.Run(content, func(t *testing.T) {
			checkout(t, map[string]string{Name: content, "empty.yaml": "# Nothing yet."})
			equal(t, describe(""), Name+":"+want)
		})
	}
}

func TestNoPathLeadsOutOfTheCheckoutOrToADevice(t *testing.T) {
	checkout(t, map[string]string{"dir/x": ""})
	for name, target := range map[string]string{"link": "../outside/secret.yaml", "door": "../outside", "dangling": "../outside/new.json", "git": ".git"} {
		expect.NoError(t, os.Symlink(target, name))
	}
	expect.NoError(t, syscall.Mkfifo("pipe", 0o600))
	absolute, err := filepath.Abs("../outside/secret.yaml")
	expect.NoError(t, err)
	const out = "it leads out of the checkout"
	for path, want := range map[string]string{
		"../outside/secret.yaml": out, "../new.json": out, "link": out, "door/secret.yaml": out, "door/new/new.json": out,
		".git/config": out, "git/config": out, ".git/hooks/pre-commit": out, "dir/.git": out,
		"dangling": "leads nowhere", "dangling/x": "leads nowhere", "pipe": "a pipe or a device", "dir": "it is a directory", absolute: "must be relative",
	} {
		for _, form := range []string{"snapshot: %s", "guardrails: %s", "backends: {a: 'file:%s'}"} {
			expect.NoError(t, os.WriteFile(Name, fmt.Appendf(nil, form, path), 0o600))
			if got := describe(""); !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
				t.Errorf(form+": got %s, want %s", path, got, want)
			}
		}
	}
	for target, want := range map[string]string{"link": out, ".git/config": out, "pipe": "it is a pipe or a device, not a file"} {
		expect.NoError(t, os.Remove(Name))
		expect.NoError(t, os.Symlink(target, Name))
		equal(t, describe(""), Name+": "+want)
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
