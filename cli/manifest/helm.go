package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

const chartFile = "Chart.yaml"

// A chart is what we read of a Chart.yaml.
type chart struct {
	Name         string `json:"name"`
	Dependencies []struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"dependencies"`
}

// chartOf returns the Chart.yaml of a directory, or nil. A chart's templates are not YAML yet.
func (r *reader) chartOf(dir *node) *node {
	if _, err := os.Lstat(filepath.Join(dir.realPath, chartFile)); err != nil || dir.kustomization != nil {
		return nil
	}
	return r.child(dir, chartFile)
}

func parseChart(file *node, data []byte) chart {
	var c chart
	if checkSizes(file, data) == nil {
		_ = yaml.Unmarshal(data, &c) // Helm reports a chart that is not valid.
	}
	return c
}

// readChart reads the version of ToolHive that a chart depends on.
func (r *reader) readChart(dir *node, from origin) {
	dir.read = true
	file := r.chartOf(dir)
	data, _ := r.textOf(file)
	u := r.newUnit(from)
	for _, dependency := range parseChart(file, data).Dependencies {
		r.addInstalls(u, chartInstall(dependency.Name, dependency.Version, file.shown()))
	}
	r.noteChart(dir)
}

// noteChart says how to check a chart, if any of its files mentions ToolHive.
func (r *reader) noteChart(dir *node) {
	_ = fs.WalkDir(os.DirFS(dir.realPath), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !isManifestName(path) && !isTemplateName(path) {
			return nil //nolint:nilerr // The other files may still be read.
		}
		if data, _ := r.textOf(r.child(dir, path)); !mentionsToolHive(data) {
			return nil
		}
		r.note("%s is a Helm chart, and was not checked. Run: helm template %[1]s | vmcp-guard check -", dir.shown())
		return fs.SkipAll
	})
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: (\S[^\r\n]*)`)

// Template returns the Helm template that the document was rendered from, or "".
// Helm writes it as the chart's name, and then the path inside the chart.
func (d *Document) Template() string {
	match := sourceComment.FindSubmatch(d.sources()[0].text)
	if match == nil {
		return ""
	}
	return strings.TrimSpace(string(match[1]))
}

// FindTemplate returns the file of a Helm template, if its chart is in the current
// directory or a few levels below. Otherwise it returns the template as it is.
func FindTemplate(template string) string {
	name, inside, _ := strings.Cut(template, "/")
	for depth := range 5 {
		files, _ := filepath.Glob(strings.Repeat("*/", depth) + chartFile)
		for _, file := range files {
			path := filepath.Join(filepath.Dir(file), inside)
			if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
				continue
			}
			data, _ := ReadFile(file)
			if _, err := os.Stat(path); err == nil && parseChart(&node{path: file}, data).Name == name {
				return filepath.ToSlash(path)
			}
		}
	}
	return template
}
