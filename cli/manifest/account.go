package manifest

import (
	"errors"
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
)

// An Unread is a part of the input that was not read, although it bears on ToolHive's objects.
type Unread struct {
	Position
	// Message says what was not read and why, and Remedy how to have it checked.
	Message, Remedy string
}

// An account lists what was not read, and what was assumed. It says each thing once.
type account struct {
	unread []Unread
	notes  []string
	said   map[string]bool
}

func (a *account) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if a.said == nil {
		a.said = map[string]bool{}
	}
	if !a.said[note] {
		a.said[note] = true
		a.notes = append(a.notes, note)
	}
}

func (a *account) add(at Position, format string, args ...any) {
	a.unread = append(a.unread, Unread{Position: at, Message: fmt.Sprintf(format, args...)})
	a.note(format, args...)
}

func (a *account) addEncrypted(file string) { a.note("%s is encrypted, and was not checked.", file) }

func (a *account) addTemplate(at Position) {
	a.add(at, "%s may hold a vMCP as a template or a value, which was not checked. Render it, and pipe it into vmcp-guard check -", at)
}

func (a *account) addChart(dir *node) {
	if chartWouldDefineObject(dir.Entry) {
		a.add(Position{File: dir.Name()}, "%s is a Helm chart, and was not checked. Run: helm template %[1]s | vmcp-guard check -", dir.Name())
	}
}

func (a *account) addUnbuilt(d *deployer.Deployer, err error) {
	a.add(Position{File: d.Target.Name()}, "%s was read without %s, which could not be built: %v.", d.Target.Name(), d, err)
}

func (a *account) addExternals(externals []kustomize.External) {
	for _, e := range externals {
		if e.Kind != kustomize.Chart || rankOfChart(e.Name) == notToolHive {
			a.add(Position{File: e.In.Name()}, "%s was built without the %s %s, so any vMCP or backend in that is not checked.", e.In.Dir.Name(), e.Kind, text.Quote(e.Name))
		}
	}
}

// addSkipped accounts for the roots that were not read.
func (a *account) addSkipped(roots []root) {
	var external []string
	for _, start := range roots {
		switch {
		case start.read:
		case start.formerParent != nil:
			a.note("%s is not deployed, as %s does not list it. To check it anyway, name it.", start.Name(), start.formerParent.kustomization.Name())
		case start.switchedOff:
		case start.kustomization != nil && start.how == walked:
			a.addSkippedKustomization(start.node)
			if start.kustomization.Needs() != "" {
				external = append(external, start.Name())
			}
		case start.kustomization != nil:
		case start.isChart():
			a.addChart(start.node)
		default:
			a.addSkippedFile(start)
		}
	}
	if len(external) > 0 {
		a.note("%s %s not built, for want of Helm or a remote base. Nothing local there is a ToolHive object.",
			text.Join(external), text.Agree(len(external), "was", "were"))
	}
}

func (a *account) addSkippedKustomization(dir *node) {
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
	at := Position{File: file.Name()}
	defines := file.holds.has(hasObjects | hasTemplates)
	switch {
	case file.how == passedOver && !file.listed:
		if defines {
			a.add(at, "%s may hold a vMCP, and was not checked. It is hidden, a template, or outside the kustomization that you named.", at)
		}
	case errors.Is(file.err, yamlfile.ErrTooLarge) && !defines:
		a.note("%v. It does not mention ToolHive, and was skipped.", yamlfile.ErrorIn(file.Path, file.err))
	case file.listed && file.holds.has(hasCiphertext):
		a.addEncrypted(file.Name())
	case file.listed && len(file.includedBy) > 0 && file.how != passedOver && defines:
		a.add(at, "%s was not checked, as nothing that was built includes it.", at)
	case file.listed:
	case file.err != nil:
		a.add(at, "%v, so it was not checked.", yamlfile.ErrorIn(file.Path, file.err))
	case file.how == besideKustomization && defines:
		a.note("%s was not checked, as the kustomization beside it does not list it.", at)
	}
}
