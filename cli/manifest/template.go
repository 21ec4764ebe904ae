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
	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// This file finds ToolHive objects that only another program can make. It holds the only
// searches in text, which are for what no parser takes: templates, and broken or huge files.

// isTemplateName reports whether some other program may make manifests of a file. Any file may be
// such a source, unless its name says that it is a manifest, a document, a record, a spare copy or compiled code.
func isTemplateName(name string) bool {
	const others = ".md .mdx .markdown .rst .adoc .txt .html .ipynb .svg .pdf .png .jpg .gif " +
		".log .patch .diff .snap .golden .tfstate " +
		".example .sample .bak .backup .old .orig .rej .swp .disabled " +
		".go .rs .c .h .cc .cpp .java .kt .cs"
	extension := strings.ToLower(filepath.Ext(name))
	return !tree.IsManifestName(name) && !slices.Contains(strings.Fields(others), extension) && !strings.HasSuffix(name, "~")
}

// maxTemplateBytes keeps programs, archives and data sets from being searched.
const maxTemplateBytes = 4 << 20

// isTemplateOfUse reports whether a file that is no manifest would make a ToolHive object or a deployer.
func isTemplateOfUse(file *tree.Entry) bool {
	if !isTemplateName(file.Path) || !file.IsFile() || file.Info.Size() > maxTemplateBytes {
		return false
	}
	text, _ := file.Text()
	return wouldMakeObject(text) || deployer.InTemplate(file, text) != nil
}

var (
	// yttMarker matches ytt's code, which YAML takes for comments.
	yttMarker = regexp.MustCompile(`(?m)^#@ *load\(|: +#@ `)
	// directive matches a line that only a template has.
	directive = regexp.MustCompile(`(?m)^\{\{|^ *\{%`)
)

// isTemplateInYAML reports whether a file with a manifest's name is for ytt, Jinja or Go's templates.
// A value in braces is no proof by itself, since that is also a composite's template without its quotes.
func isTemplateInYAML(file *tree.Entry, text []byte, parses bool) bool {
	if parses {
		return bytes.Contains(text, []byte("#@")) && yttMarker.Match(text)
	}
	isAmongTemplates := strings.Contains("/"+file.Name(), "/templates/")
	return directive.Match(text) || isAmongTemplates && bytes.Contains(text, []byte("{{"))
}

// These patterns take YAML, JSON, HCL, Jsonnet and CUE alike.
const (
	assign = `["']?\s*[:=]\s*["']?`
	// header matches an apiVersion, a kind, or the two in that order. It captures their values.
	header = `["']?\b(?:apiVersion` + assign + `([\w./]+)["']?[\s,;]*["']?)?(?:kind` + assign + `(\w+)\b)?["']?`
	// body matches the start of the metadata or the spec, past other parts of a header, comments and template actions.
	body = `(?:[\s,;]|#.*|\{\{.*?\}\}|\{%.*?%\}|["']?(?:apiVersion|kind)[^,\n]*)*["']?(?:metadata|spec)\b`
)

var (
	headerStart = regexp.MustCompile(`["']?\b(?:apiVersion|kind)\b`)
	objectStart = regexp.MustCompile(`^` + header + `(` + body + `)?`)
)

// maxHeaderBytes bounds how far a header is followed, which keeps the search linear.
const maxHeaderBytes = 500

// mentionsToolHive holds for any text or canonical JSON with a ToolHive object or a configuration of the vmcp command in it.
func mentionsToolHive(text []byte) bool {
	return slices.ContainsFunc([]string{"toolhive", "MCP", "outgoingAuth"}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// wouldDefineObject reports whether text that cannot be parsed has a ToolHive object in it. A header that
// is not at the start of its line must be followed by metadata or a spec, which no mere reference has.
func wouldDefineObject(text []byte) bool {
	if !mentionsToolHive(text) {
		return false
	}
	end := 0
	for _, found := range headerStart.FindAllIndex(text, -1) {
		start := found[0]
		if start < end {
			continue // It is the kind of the previous header.
		}
		match := objectStart.FindSubmatch(text[start:min(start+maxHeaderBytes, len(text))])
		if match == nil {
			continue
		}
		end = start + len(match[0]) - len(match[3]) - 1
		isAtTop := start == 0 || text[start-1] == '\n'
		if namesToolHive(string(match[1]), string(match[2])) && (isAtTop || match[3] != nil) {
			return true
		}
	}
	return false
}

// assignedVersion matches ToolHive's apiVersion as a value, and captures the name that it is given.
var assignedVersion = regexp.MustCompile(`(\w+)["']?\s*:?[:=]\s*["']?` + regexp.QuoteMeta(toolhive.Group) + `/v\w+(?:[^\w/]|$)`)

// wouldMakeObject is wouldDefineObject for a template or a program, which may keep the apiVersion in a variable.
func wouldMakeObject(text []byte) bool {
	isVariable := func(match [][]byte) bool { return string(match[1]) != "apiVersion" }
	return wouldDefineObject(text) ||
		bytes.Contains(text, []byte(toolhive.Group)) && slices.ContainsFunc(assignedVersion.FindAllSubmatch(text, -1), isVariable)
}

// groupReference matches, in compact JSON, the field by which an object joins an MCPGroup.
var groupReference = regexp.MustCompile(`"groupRef":(?:\{"name":)?"[^"]`)

// valuesNameGroup reports whether a chart's values put something into a group. The chart itself may be elsewhere.
func valuesNameGroup(o yamlfile.Object) bool {
	holdsValues := o.Kind() == "" || o.Kind() == "HelmRelease" || deployer.Is(o)
	return holdsValues && groupReference.Match(o.JSON)
}

// namesToolHive takes the header of a template, in which either value may be missing or not filled in.
func namesToolHive(apiVersion, kind string) bool {
	group, _, isWritten := strings.Cut(apiVersion, "/")
	if isToolHiveKind(kind) {
		return !isWritten || !isForeignGroup(group)
	}
	return group == toolhive.Group && (kind == "" || !text.IsWord(kind))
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

// embedsObject reports whether another program's object has a ToolHive object inside it, as a ResourceSet or a chart's values can.
func embedsObject(o yamlfile.Object) bool {
	// An operator's catalogue entry has only examples.
	if !mentionsToolHive(o.JSON) || o.Kind() == "ClusterServiceVersion" {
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
		return wouldDefineObject([]byte(value)) || strings.Contains(value, "outgoingAuth") && hasConfiguration(value)
	case []any:
		return slices.ContainsFunc(value, hasObjectIn)
	case map[string]any:
		kind, _ := value["kind"].(string)
		apiVersion, _ := value["apiVersion"].(string)
		if namesToolHive(apiVersion, kind) && (value["metadata"] != nil || value["spec"] != nil) {
			return true
		}
		for key, inner := range value {
			// Kustomize's patches are followed, and a description only gives examples.
			if !strings.HasPrefix(key, "patches") && key != "description" && hasObjectIn(inner) {
				return true
			}
		}
	}
	return false
}

// hasConfiguration reports whether a string is a configuration of the vmcp command, as in a ConfigMap.
func hasConfiguration(value string) bool {
	return slices.ContainsFunc(yamlfile.Parse(yamlfile.File{}, []byte(value)).Mappings, func(m *yamlfile.Mapping) bool { return isStandalone(m.Object, false) })
}
