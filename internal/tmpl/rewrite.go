package tmpl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// Every rewrite in this file returns a new source that parses, or "" if it cannot make one.

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	action     = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// dataPath is a string constant, or a reference without its first dot after one character.
	dataPath = regexp.MustCompile(`("[^"]*")|([\s({|])((?:params|steps|forEach|workflow)\.)`)
	// foreignReference is a reference in the syntax of a shell, a CI system or a format string.
	foreignReference = regexp.MustCompile(`\$\{\s*\.?(` + pathPattern + `)\s*\}|\$\(\s*\.?(` + pathPattern + `)\s*\)|\{\s*\.?(` + pathPattern + `)\s*\}`)
	// bareExpression is a whole string that is a reference, or a comparison of one with a constant.
	bareExpression = regexp.MustCompile(`^\s*\$?\.?(` + pathPattern + `)\s*(?:(==|!=|<=|>=|<|>)\s*('[^'"\\]*'|"[^"\\]*"|true|false|-?\d+(?:\.\d+)?)\s*)?$`)
	// bareCall is a whole string that is a call of a function on a reference.
	bareCall = regexp.MustCompile(`^\s*(?:eq|ne|lt|le|gt|ge|not|and|or|len|json|index) [^{}]*\.(?:params|steps|forEach)\b[^{}]*$`)
)

const pathPattern = `(?:params|steps|forEach|workflow)(?:\.[\w-]+)+`

// checked returns source if it is a template that parses, and differs from old.
func checked(old, source string) string {
	if t := Parse(source); source == old || t == nil || t.Err != nil {
		return ""
	}
	return source
}

// Path writes keys as an expression, with index for those that are no identifiers.
func Path(keys []string) string {
	path := ""
	for _, key := range keys {
		switch {
		case identifier.MatchString(key):
			path += "." + key
		case path == "":
			path = "(index . " + strconv.Quote(key) + ")"
		default:
			path = "(index " + path + " " + strconv.Quote(key) + ")"
		}
	}
	return path
}

// ReplacePath writes an expression in place of each read of some keys in the form .a.b.c.
func (t *Template) ReplacePath(keys []string, expression string) string {
	old := regexp.MustCompile(`([\s({|])` + regexp.QuoteMeta(strings.ToValidUTF8("."+strings.Join(keys, "."), "")) + `\b`)
	source := action.ReplaceAllStringFunc(t.Source, func(text string) string {
		return old.ReplaceAllString(text, "${1}"+strings.ReplaceAll(expression, "$", "$$"))
	})
	return checked(t.Source, source)
}

// RenameKey gives the last of some keys another name, wherever they are read.
func (t *Template) RenameKey(keys []string, name string) string {
	last := len(keys) - 1
	source := t.ReplacePath(keys, Path(append(slices.Clip(keys[:last]), name)))
	if source == "" {
		// The keys are read with index, or from a parenthesis.
		source = action.ReplaceAllStringFunc(t.Source, func(text string) string {
			return strings.ReplaceAll(text, strconv.Quote(keys[last]), strconv.Quote(name))
		})
	}
	source = checked(t.Source, source)
	stillRead := func(ref Ref) bool { return len(ref.Keys) > last && slices.Equal(ref.Keys[:last+1], keys) }
	if source == "" || slices.ContainsFunc(Parse(source).Refs, stillRead) {
		return ""
	}
	return source
}

// ReplaceString writes another value for a string constant.
func (t *Template) ReplaceString(node *parse.StringNode, value string) string {
	start := int(node.Pos)
	return checked(t.Source, t.Source[:start]+strconv.Quote(value)+t.Source[start+len(node.Quoted):])
}

// SwapNumberKinds writes each int constant among a call's arguments as a float64, and the reverse.
func (t *Template) SwapNumberKinds(call *parse.CommandNode) string {
	source := t.Source
	for _, arg := range slices.Backward(call.Args) {
		number, ok := arg.(*parse.NumberNode)
		if !ok || !number.IsInt {
			continue
		}
		spelling := strconv.FormatInt(number.Int64, 10)
		if !strings.ContainsAny(number.Text, ".eE") {
			spelling += ".0"
		}
		start := int(number.Pos)
		source = source[:start] + spelling + source[start+len(number.Text):]
	}
	return checked(t.Source, source)
}

// ThroughJSON has an action print its value with json.
func (t *Template) ThroughJSON(node *parse.ActionNode) string {
	start := int(node.Pos)
	if commands := node.Pipe.Cmds; len(commands) == 1 && len(commands[0].Args) == 1 {
		return checked(t.Source, t.Source[:start]+"json "+t.Source[start:])
	}
	pipeline, _, _ := strings.Cut(t.Source[start:], "}}")
	end := start + len(strings.TrimRight(pipeline, "- \t\r\n"))
	source := checked(t.Source, t.Source[:end]+" | json"+t.Source[end:])
	if source == "" || !strings.Contains(Parse(source).Root.String(), node.Pipe.String()+" | json}}") {
		return "" // The first "}}" was inside a string.
	}
	return source
}

// AddDots corrects {{params.x}}, which does not parse, to {{.params.x}}.
func (t *Template) AddDots() string {
	source := action.ReplaceAllStringFunc(t.Source, func(text string) string {
		return dataPath.ReplaceAllStringFunc(text, func(match string) string {
			if match[0] == '"' {
				return match
			}
			return match[:1] + "." + match[1:]
		})
	})
	return checked(t.Source, source)
}

// MayHaveUnbraced is a quick test of whether Unbraced could find anything.
func MayHaveUnbraced(source string) bool {
	if len(source) > MaxBytes || strings.Contains(source, "{{") && !strings.Contains(source, "${") {
		return false
	}
	return strings.Contains(source, "params.") || strings.Contains(source, "steps.") ||
		strings.Contains(source, "forEach.") || strings.Contains(source, "workflow.")
}

// Unbraced finds references that are written as plain text, such as ${params.x}, or
// .params.x alone. It returns the string with each as an action, if isMeant
// accepts its keys.
func Unbraced(source string, isMeant func(keys []string) bool) string {
	if match := bareExpression.FindStringSubmatch(source); match != nil {
		keys := strings.Split(match[1], ".")
		if len(keys) > maxKeys || !isMeant(keys) {
			return ""
		}
		return checked(source, "{{"+comparison(keys, match[2], match[3])+"}}")
	}
	if bareCall.MatchString(source) {
		return checked(source, "{{"+strings.TrimSpace(source)+"}}")
	}
	return checked(source, braceForeignReferences(source, isMeant))
}

// comparison writes a reference, or its comparison with a constant, as a pipeline.
func comparison(keys []string, operator, constant string) string {
	if operator == "" {
		return Path(keys)
	}
	if constant[0] == '\'' {
		constant = strconv.Quote(strings.Trim(constant, "'"))
	}
	functions := map[string]string{"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
	return functions[operator] + " " + Path(keys) + " " + constant
}

func braceForeignReferences(source string, isMeant func(keys []string) bool) string {
	var out strings.Builder
	done := 0
	for _, span := range foreignReference.FindAllStringIndex(source, -1) {
		keys := strings.Split(strings.Trim(source[span[0]:span[1]], "${}(). \t\r\n"), ".")
		isAction := source[span[0]] == '{' && strings.HasSuffix(source[:span[0]], "{")
		if isAction || len(keys) > maxKeys || !isMeant(keys) {
			continue
		}
		out.WriteString(source[done:span[0]])
		out.WriteString("{{" + Path(keys) + "}}")
		done = span[1]
	}
	return out.String() + source[done:]
}
