package yamledit

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// nodeOf returns some JSON as YAML that has no more quotes or brackets than it needs.
func nodeOf(data jsontext.Value) (*yamlv3.Node, error) {
	var top yamlv3.Node
	if yamlv3.Unmarshal(data, &top) != nil || len(top.Content) == 0 {
		return nil, errLayout
	}
	restyle(top.Content[0])
	return top.Content[0], nil
}

func restyle(node *yamlv3.Node) {
	node.Style = 0
	if node.Tag == "!!str" {
		*node = *stringNode(node.Value)
	}
	for _, inner := range node.Content {
		restyle(inner)
	}
}

// stringNode quotes the strings that kubectl would take for something else, such as "yes".
func stringNode(value string) *yamlv3.Node {
	node := &yamlv3.Node{Kind: yamlv3.ScalarNode, Tag: "!!str", Value: value}
	if strings.Contains(value, "\n") {
		return node
	}
	if strings.ContainsAny(value, "&*") {
		node.Style = yamlv3.DoubleQuotedStyle
	} else if read, err := yaml.YAMLToJSON([]byte(value)); err == nil && read[0] != '"' {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	return node
}

// inFlow writes a value on one line, as JSON if the document is JSON.
func (d *document) inFlow(node *yamlv3.Node) string {
	var parts []string
	if node.Kind == yamlv3.MappingNode {
		for i := 0; i < len(node.Content); i += 2 {
			parts = append(parts, d.inFlow(node.Content[i])+": "+d.inFlow(node.Content[i+1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if node.Kind == yamlv3.SequenceNode {
		for _, item := range node.Content {
			parts = append(parts, d.inFlow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	switch {
	case node.Tag != "!!str":
		return node.Value
	case d.isJSON:
		quoted, _ := jsontext.AppendQuote(nil, node.Value) // It mends bad UTF-8.
		return string(quoted)
	case strings.Contains(node.Value, "\n"):
		return strconv.Quote(node.Value)
	}
	// Only inside brackets does the encoder quote a comma or a brace.
	list := d.inBlock(&yamlv3.Node{Kind: yamlv3.SequenceNode, Style: yamlv3.FlowStyle, Content: []*yamlv3.Node{node}}, 0)
	return strings.TrimSuffix(strings.TrimPrefix(list, "["), "]")
}

// inBlock writes a value as the document indents its own. Every line but the first starts at column.
func (d *document) inBlock(node *yamlv3.Node, column int) string {
	var out strings.Builder
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(d.indentOf(yamlv3.MappingNode, d.root, 2))
	if d.indentOf(yamlv3.SequenceNode, d.root, 2) == 0 {
		encoder.CompactSeqIndent()
	}
	// A node that came from JSON always encodes, and Apply reads the result back.
	_ = encoder.Encode(node)
	return strings.ReplaceAll(strings.TrimSuffix(out.String(), "\n"), "\n", "\n"+strings.Repeat(" ", column))
}

// indentOf returns how far the first block of a kind at or below a node is indented from its key.
func (d *document) indentOf(kind yamlv3.Kind, node *yamlv3.Node, otherwise int) int {
	for i, inner := range node.Content {
		isValue := node.Kind == yamlv3.MappingNode && i%2 == 1
		if isValue && inner.Kind == kind && len(inner.Content) > 0 && !isFlow(inner) {
			column := inner.Content[0].Column - 1
			if kind == yamlv3.SequenceNode {
				column = d.dashColumn(inner)
			}
			return max(column-(node.Content[i-1].Column-1), 0)
		}
		if found := d.indentOf(kind, inner, -1); found >= 0 {
			return found
		}
	}
	return otherwise
}
