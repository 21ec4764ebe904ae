package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// An Unread is a part of the input that was not read or not followed, although it would
// define a ToolHive object, change one, or be built together with one.
type Unread struct {
	Position
	// Message says what was not read and why, and Remedy how to have it checked or to accept it.
	Message, Remedy string
	// Exclusion is the pattern that would accept it, if one would.
	Exclusion string
}

// String leaves out the remedy.
func (u Unread) String() string { return u.Position.String() + ": " + u.Message }

// An account lists what was not read, and what was assumed. It says each thing once.
type account struct {
	graph  *graph
	unread []Unread
	notes  []string
	// said holds each sentence, and each path or remote that has been listed.
	said map[string]bool
	// vague are the deployers of which it is not known what they deploy, and where each was written.
	vague []vagueDeployer
}

type vagueDeployer struct {
	*deployer.Deployer
	at Position
}

// isNew reports whether something is said for the first time.
func (a *account) isNew(what string) bool {
	said := a.said[what]
	a.said[what] = true
	return !said
}

func (a *account) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); a.isNew(note) {
		a.notes = append(a.notes, note)
	}
}

// The remedies that several kinds of Unread share. Each follows an "or".
const (
	renderIt = "render it and pipe the result into: vmcp-guard check -"
	nameIt   = "name it on the command line."
)

// add lists something that was not read, unless --exclude has the path that would accept it.
func (a *account) add(at Position, path, message, remedy string) {
	a.said[path] = true
	if !a.graph.exclude.matchPath(path) && a.isNew(at.String()+message) {
		a.unread = append(a.unread, Unread{at, message, fmt.Sprintf("Accept it with --exclude %s, or %s", text.ShellWord(path), remedy), path})
	}
}

func (a *account) addFile(file *node, message, remedy string) {
	a.add(Position{File: file.Name()}, file.Name(), message, remedy)
}

func (a *account) addTemplate(at Position) {
	a.add(at, at.File, "this holds a ToolHive object, or a patch for one, that only another program can make. That object is not checked.", renderIt)
}

func (a *account) noteEncrypted(file string) {
	if !a.said[file] {
		a.note("%s is encrypted, and was not checked.", file)
	}
}

// addDeployer lists what is not followed of a deployer that leads to ToolHive's objects.
func (a *account) addDeployer(d *deployer.Deployer, at Position) {
	if n := len(d.Unfollowed); n > 0 {
		a.add(at, at.File, fmt.Sprintf("%s has %s, which %s not followed and may change the objects in %s.",
			d, text.QuoteAll(d.Unfollowed), text.Agree(n, "is", "are"), d.Target.Name()), renderIt)
	}
}

func (a *account) addUnbuilt(d *deployer.Deployer, at Position, err error) {
	a.add(at, at.File, fmt.Sprintf("%s could not be built, so %s is checked without its patches, components and variables: %v.", d, d.Target.Name(), err),
		"make it build.")
}

func (a *account) addUndefined(d *deployer.Deployer, at Position, variable string) {
	message := fmt.Sprintf("%s does not define %s. Flux's kustomize-controller 1.9 fails the build on an undefined variable, and earlier ones leave it empty.", d, text.Quote(variable))
	if a.isNew(at.String() + message) {
		a.unread = append(a.unread, Unread{at, message, "Define it or give it a default. To keep it as text, write $" + text.Plain(variable, 100) + ".", ""})
	}
}

func (a *account) addNewVersion(at Position, version string) {
	message := fmt.Sprintf("version %s is new to vmcp-guard, and was read as %s. The API server refuses it unless your ToolHive has it.", text.Quote(version), toolhive.Versions[0])
	if a.isNew(at.String() + message) {
		a.unread = append(a.unread, Unread{at, message, "Correct it, or upgrade vmcp-guard.", ""})
	}
}

// harmless matches the names of charts and remotes that hold CRDs, RBAC or ToolHive's operator.
var harmless = regexp.MustCompile(`(?i)[-_./](crds?|rbac)([-_./?]|$)|toolhive-operator[^/]*$|/toolhive/(.*/)?deploy/`)

// addBuild lists the parts of a build that were left out, if it has to do with ToolHive's objects.
func (a *account) addBuild(top *kustomize.Kustomization) {
	parts := a.graph.partsOf(top)
	if !slices.ContainsFunc(parts, (*node).bearsOnObjects) && !kustomizationContent(top).has(hasTemplates) {
		return
	}
	externals := top.Externals()
	for _, n := range parts {
		if n.kustomization != nil {
			externals = append(externals, n.kustomization.Externals()...)
		} else if n.holds.has(hasCiphertext) {
			a.addFile(n, "this is encrypted, and is built together with ToolHive's objects. Any that it holds are not checked.", "decrypt it.")
		}
	}
	for _, e := range externals {
		if !harmless.MatchString(e.Name) && a.isNew(e.Key()) && !a.graph.exclude.matchName(e.Name) && !a.graph.exclude.matchPath(e.In.Name()) {
			a.add(e.Position(), e.Name, fmt.Sprintf("the %s %s is built together with ToolHive's objects, and vmcp-guard fetches and runs nothing. Any that it holds are not checked.", e.Kind, text.Quote(e.Name)),
				"if you trust it, pipe the output of kustomize build into: vmcp-guard check -")
		}
	}
}

// addRest accounts for all that is left once everything has been read.
func (a *account) addRest(roots []root) {
	for _, start := range roots {
		if !start.switchedOff && !hidden.MatchString(start.Name()) {
			a.addVague(start.templated, Position{File: start.Name()})
		}
		switch {
		case start.read:
		case start.leftOut != "":
			a.note("%s is not deployed, as %s. To check it anyway, name it.", start.Name(), start.leftOut)
		case start.switchedOff:
		case start.isChart():
			a.addChart(start.node)
		case start.kustomization == nil:
			a.addSkippedFile(start)
		case start.how == walked:
			a.noteSkippedKustomization(start.node)
		}
	}
	a.noteOthers()
	for _, d := range a.vague {
		target := a.graph.node(d.Target)
		a.graph.expand(target)
		if slices.ContainsFunc(target.below(), func(n *node) bool { return n.bearsOnObjects() && !n.expanded && !n.isDeployed() }) {
			a.add(d.at, d.at.File, fmt.Sprintf("%s is not followed, as %s. It may deploy ToolHive's objects from %s, with another namespace or other settings than are checked.", d, d.Vague, d.Target.Name()), renderIt)
		}
	}
}

func (a *account) addChart(dir *node) {
	for _, file := range filesOfChart(dir.Entry) {
		template, _ := file.Text()
		a.addVague(deployer.InTemplate(file, template), Position{File: file.Name()})
		mappings := yamlfile.Parse(file.File(), template).Mappings
		if wouldMakeObject(template) || slices.ContainsFunc(mappings, func(m *yamlfile.Mapping) bool { return contentOf(m.Object).has(hasObjects | hasTemplates) }) {
			a.add(Position{File: dir.Child(chartFile).Name()}, dir.Name(), "this Helm chart would make ToolHive objects, which are not checked.",
				fmt.Sprintf("render it with: helm template %s | vmcp-guard check -", text.ShellWord(asArgument(dir.Name()))))
		}
	}
}

// asArgument keeps a path from passing for a flag.
func asArgument(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// addVague keeps some deployers until it is known what all the others deploy.
func (a *account) addVague(deployers []*deployer.Deployer, at Position) {
	for _, d := range deployers {
		if a.isNew(at.String() + " deploys " + d.Target.Name()) {
			a.vague = append(a.vague, vagueDeployer{d, at})
		}
	}
}

func (a *account) noteSkippedKustomization(dir *node) {
	if dir.kustomization.Err != nil {
		a.note("%s was not built: its kustomization is not valid.", dir.Name())
	}
	i := slices.IndexFunc(dir.includes, func(n *node) bool { return n.err != nil && !errors.Is(n.err, yamlfile.ErrTooLarge) })
	if i >= 0 {
		entry := dir.includes[i]
		a.note("%s was not built: it lists %v. Its other files have no ToolHive object.", dir.Name(), yamlfile.ErrorIn(entry.Path, entry.err))
	}
}

func (a *account) addSkippedFile(file root) {
	const defines = "this would define a ToolHive object, and is not checked"
	// A CI workflow or script that applies an object in a test is no part of what is deployed.
	isOfCI := continuousIntegration.MatchString(file.Name())
	switch {
	case file.isTemplate && file.bearsOnObjects() && !file.listed:
		if !isOfCI {
			a.addFile(file.node, defines+": it is a template or a program.", renderIt)
		}
	case file.how == passedOver && !file.listed:
		if file.holds.has(hasObjects|hasStandalone) || file.holds.has(hasTemplates) && !isOfCI {
			a.addFile(file.node, defines+": it is hidden, or outside the kustomization that you named.", nameIt)
		}
	case file.listed && file.holds.has(hasCiphertext):
		a.noteEncrypted(file.Name())
	case file.listed:
		if len(file.includedBy) > 0 && file.how != passedOver && file.bearsOnObjects() {
			a.addFile(file.node, defines+": nothing that was built includes it.", nameIt)
		}
	case errors.Is(file.err, fs.ErrPermission):
		a.addFile(file.node, "this may not be read, so it is not checked.", "make it readable.")
	case file.holds.has(hasTemplates):
		a.addTemplate(Position{File: file.Name()})
	case file.holds.has(hasObjects):
		a.addFile(file.node, defines+": the kustomization beside it does not list it.", nameIt)
	case errors.Is(file.err, yamlfile.ErrTooLarge):
		a.note("%v. It has no ToolHive object, and was skipped.", yamlfile.ErrorIn(file.Path, file.err))
	case file.err != nil:
		a.note("%v, so it was not checked.", yamlfile.ErrorIn(file.Path, file.err))
	}
}

var continuousIntegration = regexp.MustCompile(`(^|/)\.(github|gitlab|gitea|circleci)\b`)

// hidden matches a path with a hidden file or directory in it.
var hidden = regexp.MustCompile(`(^|/)\.[^./]`)

// noteOthers gives one note to all the charts and remote bases that have not been listed.
func (a *account) noteOthers() {
	isOther := func(e kustomize.External) bool {
		return !a.said[e.Key()] && !harmless.MatchString(e.Name) && !a.graph.exclude.matchName(e.Name)
	}
	var places []string
	for _, n := range a.graph.nodes {
		hasOthers := n.holds.has(hasRemotes) ||
			n.kustomization != nil && slices.ContainsFunc(n.kustomization.Externals(), isOther) ||
			n.isChart() && !a.said[n.Name()] && !harmless.MatchString(chartIn(n.Child(chartFile).Contents()).Name)
		isArchived := hidden.MatchString(n.Name()) && !n.isDeployed()
		if hasOthers && !isArchived && !n.switchedOff && !a.graph.exclude.matchPath(n.Path) {
			places = append(places, n.Name())
		}
	}
	if len(places) > 0 {
		slices.Sort(places)
		a.note("The charts and remote bases of %s were not read. Nothing in the repository says that they hold a ToolHive object.", text.Join(places))
	}
}
