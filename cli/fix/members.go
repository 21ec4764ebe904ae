package fix

import (
	"fmt"
	"slices"

	"vmcp-guard.dev/vmcp-guard/cli/judge"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A memberSearch looks for members of a vMCP's group that the check did not count as such.
// A default of deny would hide them.
type memberSearch struct {
	source workspace.Source
	// checked holds each workload that the check has read.
	checked map[membership]bool
	// repositories holds what has been read of each checkout, or under nil, of the source's own paths.
	repositories map[*tree.Entry]*repository
	tree         *tree.Tree
}

type membership struct {
	ref              toolhive.Ref
	namespace, group string
}

// A placed is a vMCP or a workload, with its namespace and group as far as the files tell them.
type placed struct {
	membership
	document                         *manifest.Document
	unsureOfNamespace, unsureOfGroup bool
}

func place(d *manifest.Document, group string) placed {
	namespace := d.Object.GetNamespace()
	return placed{
		membership: membership{toolhive.RefTo(d.Object), namespace, group}, document: d,
		unsureOfNamespace: d.GuessedNamespace || manifest.AllPlaceholders(namespace) != nil,
		unsureOfGroup:     manifest.AllPlaceholders(group) != nil,
	}
}

// A repository is all that can be read around a vMCP, whatever the user has named or excluded.
type repository struct {
	// gap is a clause that names a part which could not be read, or "".
	gap       string
	workloads []placed
	// namespaces are those to which the vMCPs of each file are deployed.
	namespaces map[*tree.Entry][]string
}

func newMemberSearch(source workspace.Source, checked *workspace.Workspace) *memberSearch {
	m := &memberSearch{source: source, checked: map[membership]bool{}, repositories: map[*tree.Entry]*repository{}, tree: tree.New("", nil)}
	for _, v := range checked.Views {
		for _, d := range v.Documents {
			if w, ok := d.Object.(toolhive.Workload); ok {
				m.checked[place(d, w.Body().Spec.GroupRef.Name).membership] = true
			}
		}
	}
	return m
}

// unseen returns sentences that say which member may have been missed, and what would let the fix go on, or "".
func (m *memberSearch) unseen(f *judge.Finding) string {
	d := f.Document()
	vmcp, isServer := d.Object.(*toolhive.VirtualMCPServer)
	// A cluster shows the members, whatever has deployed them.
	if !isServer || d.Standalone || m.source.Cluster != nil {
		return ""
	}
	file := m.tree.At(d.Locate(nil).File)
	repo := m.repositoryOf(file.Checkout())
	if repo.gap != "" {
		return repo.gap + ", and deny would hide any backend that is defined there. " + askTheCluster
	}
	server := place(d, vmcp.Group())
	for _, w := range repo.workloads {
		sameNamespace := w.namespace == server.namespace || slices.Contains(repo.namespaces[file], w.namespace)
		mayShareNamespace := sameNamespace || w.unsureOfNamespace || server.unsureOfNamespace
		mayShareGroup := w.group == server.group || w.group != "" && (w.unsureOfGroup || server.unsureOfGroup)
		var remedy string
		switch {
		case !mayShareNamespace || !mayShareGroup:
		case !sameNamespace:
			remedy = "Give both their namespace, or pass -n."
		case w.group != server.group:
			remedy = askTheCluster
		case !m.checked[w.membership]:
			remedy = "Run --fix on a directory that holds both, and do not exclude it."
		}
		if remedy != "" {
			return fmt.Sprintf("%s in %s may be in the group too, and deny would hide it. %s", w.ref, w.document.Locate(nil).File, remedy)
		}
	}
	return ""
}

const askTheCluster = "Pass --cluster, which shows every member, or write the entries yourself."

func (m *memberSearch) repositoryOf(checkout *tree.Entry) *repository {
	if m.repositories[checkout] == nil {
		paths := m.source.Paths
		if checkout != nil {
			paths = []string{checkout.Path}
		}
		m.repositories[checkout] = m.read(paths)
	}
	return m.repositories[checkout]
}

func (m *memberSearch) read(paths []string) *repository {
	options := m.source.Files
	options.Exclude = nil
	options.ExcludeIn = manifest.Patterns{}
	set, err := manifest.Read(paths, options)
	if err != nil {
		return &repository{gap: fmt.Sprintf("Part of the repository cannot be read (%v)", err)}
	}
	if len(set.Unread) > 0 {
		return &repository{gap: fmt.Sprintf("%s was not read in full", set.Unread[0].File)}
	}
	repo := &repository{namespaces: map[*tree.Entry][]string{}}
	for _, ns := range set.Namespaces {
		documents := slices.Clone(ns.Shared)
		for _, variant := range ns.Variants {
			documents = append(documents, variant.Documents...)
		}
		for _, d := range documents {
			switch obj := d.Object.(type) {
			case toolhive.Workload:
				repo.workloads = append(repo.workloads, place(d, obj.Body().Spec.GroupRef.Name))
			case *toolhive.VirtualMCPServer:
				file := m.tree.At(d.Locate(nil).File)
				repo.namespaces[file] = append(repo.namespaces[file], ns.Name)
			}
		}
	}
	return repo
}
