package manifest

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/deployer"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// This file finds ToolHive objects that only another program can make. It holds the only
// searches in text, which are for what no parser takes: templates, and broken or huge files.

// isTemplateName reports whether some other program may make manifests of a file.
func isTemplateName(name string) bool {
	extensions := []string{".j2", ".jinja", ".tpl", ".tmpl", ".gotmpl", ".template", ".jsonnet", ".libsonnet", ".cue", ".tf"}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// These patterns take YAML, JSON, HCL, Jsonnet and CUE alike.
const (
	assign      = `["']?\s*[:=]\s*["']?`
	kindField   = `\bkind` + assign + `((?:Virtual)?MCP\w+|EmbeddingServer)\b["']?`
	groupField  = `\bapiVersion` + assign + `toolhive\.`
	betweenKeys = `(?:[\s,]|#.*|\{\{.*?\}\}|\{%.*?%\}|["']?apiVersion[^,\n]*)*`
)

// objectStart matches the start of a ToolHive object. A kind that is not at the top of a
// document must be followed by metadata or a spec, which no mere reference to an object has.
var objectStart = regexp.MustCompile(`(?m)^["']?` + groupField + `|^["']?` + kindField + `|` + kindField + betweenKeys + `["']?(?:metadata|spec)\b`)

// wouldDefineObject reports whether text that cannot be parsed has a ToolHive object in it.
func wouldDefineObject(text []byte) bool {
	if !bytes.Contains(text, []byte("toolhive.")) && !bytes.Contains(text, []byte("MCP")) {
		return false
	}
	return slices.ContainsFunc(objectStart.FindAllSubmatch(text, -1), func(match [][]byte) bool {
		kind := string(match[1]) + string(match[2])
		return kind == "" || isToolHiveKind(kind)
	})
}

// largeFileWouldDefineObject searches a file a block at a time.
func largeFileWouldDefineObject(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	const blockSize, overlap = 1 << 20, 1 << 10
	block := make([]byte, blockSize+overlap)
	for offset := int64(0); ; offset += blockSize {
		n, err := file.ReadAt(block, offset)
		if wouldDefineObject(block[:n]) {
			return true
		}
		if err != nil {
			return false
		}
	}
}

// embedsObject reports whether another program's object has a ToolHive object inside it, as
// a ResourceSet or a chart's values can. The patches of a Flux Kustomization define none.
func embedsObject(o yamlfile.Object) bool {
	if deployer.Is(o) || o.Kind() == "Kustomization" || o.Kind() == "Component" {
		return false
	}
	var value any
	_ = json.Unmarshal(o.JSON, &value, jsonutil.Lenient)
	return hasObjectIn(value)
}

// hasObjectIn looks through decoded JSON of any shape.
func hasObjectIn(value any) bool {
	switch value := value.(type) {
	case string:
		return wouldDefineObject([]byte(value))
	case []any:
		return slices.ContainsFunc(value, hasObjectIn)
	case map[string]any:
		kind, _ := value["kind"].(string)
		apiVersion, _ := value["apiVersion"].(string)
		isTemplated := strings.HasPrefix(apiVersion, toolhive.Group+"/") && strings.ContainsAny(kind, "{<$")
		if (isToolHiveKind(kind) || isTemplated) && (value["metadata"] != nil || value["spec"] != nil) {
			return true
		}
		for _, inner := range value {
			if hasObjectIn(inner) {
				return true
			}
		}
	}
	return false
}
