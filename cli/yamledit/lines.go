package yamledit

import (
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// An idle line is blank, or only a comment. End is the offset at which it ends.
type idle struct {
	end     int
	comment string
}

// idleLinesAfter returns the idle lines that follow the end of a line, up to a comment that is not indented beyond a column.
func (d *document) idleLinesAfter(end, column int) []idle {
	var lines []idle
	for end < len(d.parsed) {
		start := end + len(lineBreak.FindString(d.parsed[end:]))
		end = d.lineEnd(start)
		content := d.after(start, spaces)
		isComment := strings.HasPrefix(d.parsed[content:], "#") && content-start > column
		if start == len(d.parsed) || content < end && !isComment {
			break
		}
		lines = append(lines, idle{end, d.text[content:end]})
	}
	return lines
}

// endOfEntry returns where the last entry of a block at some column ends, given the end of its value's line.
// The comments that are indented below it are part of it, and so are the blank lines that its text keeps.
func (d *document) endOfEntry(end, column int, value *yamlv3.Node) int {
	keepsBlankLines := strings.HasSuffix(finalText(value), "\n\n")
	for _, line := range d.idleLinesAfter(end, column) {
		if line.comment != "" || keepsBlankLines {
			end = line.end
		}
	}
	return end
}

// replaceLines writes a value in block style, for a key at some column. If the value ends in
// text of several lines, that text would take in whatever is indented below it, so this is moved left.
func (d *document) replaceLines(start, end int, with string, value *yamlv3.Node, column int) (*document, error) {
	if !strings.Contains(finalText(value), "\n") {
		return d.replace(start, end, with)
	}
	if end == len(d.parsed) {
		with += "\n"
	}
	for _, line := range d.idleLinesAfter(end, column) {
		with += "\n"
		if line.comment != "" {
			with += strings.Repeat(" ", column) + line.comment
		}
		end = line.end
	}
	return d.replace(start, end, with)
}

// finalText returns the last scalar at or below a node.
func finalText(node *yamlv3.Node) string {
	for len(node.Content) > 0 {
		node = last(node)
	}
	return node.Value
}
