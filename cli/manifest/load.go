package manifest

import (
	"io"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/kustomize"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// A loader reads files and builds kustomizations, and gives their objects to the collector.
type loader struct {
	graph     *graph
	collector *collector
	account   *account
	// unrestricted is Options.Unrestricted.
	unrestricted bool
	followed     map[deployment]bool
	// variables makes the index when a Flux Kustomization first needs it.
	variables func() variableIndex
}

func (l *loader) readStream(stream io.Reader) error {
	text, err := yamlfile.Read(StdinName, stream)
	if err != nil {
		return err
	}
	return l.readContents(yamlfile.Parse(yamlfile.File{Name: StdinName}, text), origin{path: []string{StdinName}}, piped)
}

func (l *loader) readFile(file *node, from origin, how arrival) error {
	file.read = true
	switch {
	case how == named && !file.IsFile():
		text, err := yamlfile.ReadFile(file.RealPath)
		if err != nil {
			return err
		}
		return l.readContents(yamlfile.Parse(yamlfile.File{Name: file.Name()}, text), from, how)
	case file.err != nil:
		return yamlfile.ErrorIn(file.Path, file.err)
	case file.holds == hasCiphertext:
		l.account.noteEncrypted(file.Name())
		return nil
	default:
		return l.readContents(file.Contents(), from, how)
	}
}

// readContents refuses a fault in a file that the user gave. In a file that was merely
// found, it refuses only a fault in one of ToolHive's objects.
func (l *loader) readContents(contents yamlfile.Contents, from origin, how arrival) error {
	for _, fault := range contents.Faults {
		if wouldDefineObject(fault.Text) || how != walked && !fault.OnlyYAML {
			return fault.Explain()
		}
	}
	var objects []kustomize.Object
	for _, m := range contents.Mappings {
		objects = append(objects, kustomize.Object{Object: m.Object, Sources: func() []*yamlfile.Mapping { return []*yamlfile.Mapping{m} }})
	}
	return l.addUnit(l.collector.newUnit(from), objects, how)
}

// addUnit collects the objects of one unit, and then follows its deployers.
func (l *loader) addUnit(u *unit, objects []kustomize.Object, how arrival) error {
	if err := l.collector.addAll(u, objects, how); err != nil {
		return err
	}
	for _, o := range objects {
		if err := l.follow(o, u.origin); err != nil {
			return err
		}
	}
	return nil
}

// readKustomization builds a directory. A failure stops the run only if the directory
// holds a ToolHive object. Otherwise its files are read as they are written.
func (l *loader) readKustomization(dir *node, from origin, options kustomize.Options) error {
	if dir.holds.has(wanted) {
		options.Filter = l.graph
	}
	l.account.addBuild(dir.kustomization)
	built, err := kustomize.Build(dir.kustomization, options)
	if err == nil {
		return l.addBuilt(built, from)
	}
	if !dir.holds.has(wanted) || dir.holds.has(hasObjects) {
		return err
	}
	l.account.note("%v. It has no ToolHive object, so its files were read as they are written.", err)
	dir.read = true
	for _, file := range dir.below() {
		if file.IsDir() || !file.holds.has(wanted) {
			continue
		}
		if err := l.readFile(file, from, walked); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) addBuilt(built *kustomize.Result, from origin) error {
	u := l.collector.newUnit(from)
	for _, k := range built.Kustomizations {
		l.graph.node(k.Dir).read = true
		l.collector.addInstalls(u, installsOfKustomization(k), k.Name())
	}
	for _, file := range built.Files {
		l.graph.node(file).read = true
	}
	return l.addUnit(u, built.Objects, walked)
}

// readChart reads the version of ToolHive that a chart depends on.
func (l *loader) readChart(dir *node, from origin) {
	dir.read = true
	file := dir.Child(chartFile)
	u := l.collector.newUnit(from)
	for _, dependency := range chartIn(file.Contents()).Dependencies {
		l.collector.addInstalls(u, chartInstall(dependency.Name, dependency.Version), file.Name())
	}
	l.account.addChart(dir)
}
