package manifest

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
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

func chartIn(file yamlfile.Contents) chart {
	var c chart
	if len(file.Mappings) > 0 {
		_ = json.Unmarshal(file.Mappings[0].JSON, &c) // Helm reports a chart that is not valid.
	}
	return c
}

// filesOfChart returns a chart's templates and values. It leaves out each Chart.yaml, whose annotations can have examples.
func filesOfChart(dir *tree.Entry) []*tree.Entry {
	var files []*tree.Entry
	_ = fs.WalkDir(os.DirFS(dir.RealPath), ".", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) != chartFile && (tree.IsManifestName(path) || isTemplateOfUse(dir.Child(path))) {
			files = append(files, dir.Child(path))
		}
		return nil // The other files may still be read.
	})
	return files
}

// sourceComment matches Helm's comment above a document. It stops at the first key, as each finding asks for it.
var sourceComment = regexp.MustCompile(`^(?:\s|---|#.*\n)*?# Source: (\S[^\r\n]*)`)

// Template returns the Helm template that the document was rendered from, or "".
// Helm writes it as the chart's name, and then the path inside the chart.
func (d *Document) Template() string {
	match := sourceComment.FindSubmatch(d.sources()[0].Written())
	if match == nil {
		return ""
	}
	return strings.TrimSpace(string(match[1]))
}

// FindTemplate returns the file of a Helm template, if its chart is in the current
// directory or a few levels below. Otherwise it returns the template as it is.
func FindTemplate(template string) string {
	name, inside, _ := strings.Cut(template, "/")
	current := tree.New("", nil)
	for depth := range 5 {
		files, _ := filepath.Glob(strings.Repeat("*/", depth) + chartFile)
		for _, file := range files {
			path := filepath.Join(filepath.Dir(file), inside)
			if _, err := os.Stat(path); err == nil && chartIn(current.At(file).Contents()).Name == name {
				return filepath.ToSlash(path)
			}
		}
	}
	return template
}
