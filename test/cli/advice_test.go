package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/rogpeppe/go-internal/testscript"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// follow is the scripts' command "follow FILE CODE LEAD [PLACEHOLDER VALUE]". It finds a suggestion
// in a file by the words that lead to it, and has a shell run all that follows the next colon.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(regexp.QuoteMeta(args[2]) + `[^:\n]*: (.*)`).FindStringSubmatch(ts.ReadFile(args[0]))
	if match == nil {
		ts.Fatalf("%s suggests nothing after %q", args[0], args[2])
		return
	}
	command := match[1]
	if len(args) > 3 {
		command = strings.ReplaceAll(command, args[3], args[4])
	}
	ts.Logf("$ %s", command)
	exits(ts, false, []string{args[1], "sh", "-c", command})
}

// notSuggestions are the texts that look like suggestions, with the reason why no script follows them.
var notSuggestions = map[string]string{
	"vmcp-guard version":                  "it is the output of that command",
	"as flux build kustomization prints":  "it describes an input",
	"helm test vmcp-guard --namespace vm": "TestLifecycle runs it, with a pod",
	"helm test {{ .Release.Name }}":       "TestLifecycle runs it, with a pod",
	"kubectl delete validatingwebhookcon": "TestLifecycle runs it",
}

// A text of the product suggests a command if it names one, or if it is the purpose that one is appended to.
func suggestionPattern() *regexp.Regexp {
	help, _, _ := run("", "--help")
	var subcommands []string
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(help, -1) {
		subcommands = append(subcommands, match[1])
	}
	return regexp.MustCompile(`\bvmcp-guard (` + strings.Join(subcommands, "|") + `)\b|\b(kubectl|helm) (-|[a-z]+ )|\b(kustomize|flux) build|^(To|Or) [a-z][^.]*$`)
}

// eachText visits the string literals of the product. Help is set for those of a command's --help.
func eachText(t *testing.T, visit func(file, literal string, help bool)) {
	root := cluster.Root()
	expect.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "bin", "config", "hack", "test"}, path) && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, 0)
		if err != nil {
			return err
		}
		ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				value, _ := strconv.Unquote(literal.Value)
				visit(path, value, slices.ContainsFunc(parents, isHelpField))
			}
			return true
		})
		return nil
	}))
}

func isHelpField(node ast.Node) bool {
	pair, ok := node.(*ast.KeyValueExpr)
	if !ok {
		return false
	}
	key, ok := pair.Key.(*ast.Ident)
	return ok && slices.Contains([]string{"Use", "Short", "Long", "Example"}, key.Name)
}

// followedLeads returns the leads of all suggestions that the scripts follow.
func followedLeads(t *testing.T) []string {
	scripts, err := filepath.Glob("testdata/*/*.txtar")
	expect.NoError(t, err)
	var leads []string
	for _, script := range scripts {
		data, err := os.ReadFile(script)
		expect.NoError(t, err)
		for _, match := range regexp.MustCompile(`(?m)^follow \S+ \d '((?:[^']|'')+)'`).FindAllStringSubmatch(string(data), -1) {
			leads = append(leads, strings.ReplaceAll(match[1], "''", "'"))
		}
	}
	return leads
}

// To suggest a new command, end the message with text.Suggest or one of its wrappers, and have a script follow it.
func TestEverySuggestedCommandIsFollowed(t *testing.T) {
	suggests := suggestionPattern()
	fileOf := map[string]string{}
	eachText(t, func(file, literal string, help bool) {
		if !help && suggests.MatchString(literal) {
			fileOf[literal] = file
		}
	})
	for _, file := range []string{"charts/vmcp-guard/files/alerts.yaml", "charts/vmcp-guard/files/dashboard.json", "charts/vmcp-guard/templates/NOTES.txt"} {
		data, err := os.ReadFile(filepath.Join(cluster.Root(), file))
		expect.NoError(t, err)
		for line := range strings.Lines(string(data)) {
			if line = strings.TrimSpace(line); suggests.MatchString(line) && !strings.HasSuffix(line, ":") {
				fileOf[line] = file
			}
		}
	}

	// Each lead must pick out one text, or a new suggestion could hide behind an old one's words.
	covered := map[string]bool{}
	leads := followedLeads(t)
	for lead := range notSuggestions {
		leads = append(leads, lead)
	}
	for _, lead := range leads {
		var texts []string
		for literal := range fileOf {
			if strings.Contains(literal, lead) {
				texts = append(texts, literal)
				covered[literal] = true
			}
		}
		if len(texts) != 1 {
			t.Errorf("the lead %q must be in one text that suggests a command, and is in %q", lead, texts)
		}
	}
	for literal, file := range fileOf {
		if !covered[literal] {
			t.Errorf("%s suggests a command that no script follows: %q", file, literal)
		}
	}
}

func TestExamplesInHelpParse(t *testing.T) {
	examples := 0
	eachText(t, func(file, literal string, help bool) {
		for _, match := range regexp.MustCompile(`(?m)(?:^  |\| )vmcp-guard ([^|>\n]*)`).FindAllStringSubmatch(literal, -1) {
			words, err := shlex.Split(match[1])
			if !help || err != nil {
				continue
			}
			examples++
			// With --help, the flags are parsed and nothing is run.
			if _, stderr, code := run("", append(words, "--help")...); code != 0 {
				t.Errorf("%s: vmcp-guard %s: %s", file, match[1], stderr)
			}
		}
	})
	if examples < 15 {
		t.Errorf("found only %d examples", examples)
	}
}
