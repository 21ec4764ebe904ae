package deployer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/tree"
	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// maxApplications bounds what one ApplicationSet may generate.
const maxApplications = 5000

// IsApplicationSet reports whether an object generates Argo CD Applications.
func IsApplicationSet(o yamlfile.Object) bool { return o.Is(argoGroup, "ApplicationSet") }

// setDeployers returns those of each Application that a set generates. A generator that cannot
// be followed yields no parameters, which matters only if the template's sources or namespace use one.
func setDeployers(file *tree.Entry, o yamlfile.Object) []*Deployer {
	spec := o.In("spec")
	g := &generation{file: file, budget: yamlfile.MaxDocumentBytes, unfollowed: setFields.unfollowed(spec)}
	var all []parameters
	for _, generator := range *decode[[]yamlfile.Fields](spec["generators"]) {
		all = append(all, g.run(generator, nil)...)
	}
	var deployers []*Deployer
	for _, params := range all {
		application := yamlfile.NewObject(g.render(spec["template"], params))
		for _, d := range argoDeployers(file, application, titleOf("Argo CD", o)) {
			d.Unfollowed = append(d.Unfollowed, g.unfollowed...)
			deployers = append(deployers, d)
		}
		if g.budget < 0 {
			break
		}
	}
	if g.budget < 0 {
		d := &Deployer{title: titleOf("Argo CD", o), Vague: "it generates too much"}
		d.locate(file, ".", false)
		return []*Deployer{d}
	}
	return deployers
}

// parameters are keyed as a template names them, such as "path.basename" or "path[0]".
type parameters map[string]string

// A generation runs the generators of one set.
type generation struct {
	file *tree.Entry
	// budget is how many more bytes it may produce. It stops once that is negative.
	budget     int
	unfollowed []string
}

// run returns the parameters of each Application that a generator yields, on top of those of an outer one.
func (g *generation) run(generator yamlfile.Fields, outer parameters) []parameters {
	for kind := range generator {
		if generator.In(kind)["template"] != nil {
			g.unfollowed = append(g.unfollowed, "generators."+kind+".template")
		}
	}
	list, git := generator.In("list"), generator.In("git")
	var found []parameters
	switch {
	case generator["selector"] != nil:
		found = []parameters{{}}
	case generator["matrix"] != nil:
		return g.runMatrix(*decode[[]yamlfile.Fields](generator.In("matrix")["generators"]), outer)
	case list != nil && list["elementsYaml"] == nil:
		for _, element := range *decode[[]yamlfile.Fields](g.render(list["elements"], outer)) {
			found = append(found, parameters{}.with("", element))
		}
	case git["directories"] != nil:
		for _, dir := range g.directories(*decode[[]directoryPattern](g.render(git["directories"], outer))) {
			found = append(found, parametersOf(dir, git))
		}
	default:
		found = []parameters{{}}
	}
	for _, params := range found {
		if g.budget -= yamlfile.MaxDocumentBytes/maxApplications + len(outer); g.budget < 0 {
			return nil
		}
		maps.Copy(params, outer)
	}
	return found
}

// runMatrix returns every combination of what some generators yield.
func (g *generation) runMatrix(generators []yamlfile.Fields, outer parameters) []parameters {
	combinations := []parameters{outer}
	for _, generator := range generators {
		var next []parameters
		for i := 0; i < len(combinations) && g.budget >= 0; i++ {
			next = append(next, g.run(generator, combinations[i])...)
		}
		combinations = next
	}
	return combinations
}

// with adds the strings of a mapping, and those of the mappings directly in it.
func (p parameters) with(prefix string, fields yamlfile.Fields) parameters {
	for key, value := range fields {
		switch value.Kind() {
		case '"':
			p[prefix+key] = fields.Text(key)
		case '{':
			if prefix == "" {
				p.with(key+".", fields.In(key))
			}
		default:
		}
	}
	return p
}

type directoryPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

// directories returns those that a Git generator matches. As in Argo CD, no hidden one does, and an exclusion always wins.
func (g *generation) directories(patterns []directoryPattern) []string {
	for _, base := range repositoriesOf(g.file) {
		var found []string
		for _, pattern := range patterns {
			if matches, _ := fs.Glob(os.DirFS(base.RealPath), pattern.Path); !pattern.Exclude {
				found = append(found, matches...)
			}
		}
		found = slices.DeleteFunc(found, func(dir string) bool {
			return !base.Child(dir).IsDir() || strings.Contains("/"+dir, "/.") || slices.ContainsFunc(patterns, func(p directoryPattern) bool {
				matched, _ := path.Match(p.Path, dir)
				return matched && p.Exclude
			})
		})
		if len(found) > 0 {
			slices.Sort(found)
			return slices.Compact(found)
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

// parametersOf returns what a Git generator says of one directory.
func parametersOf(dir string, git yamlfile.Fields) parameters {
	key := strings.TrimPrefix(git.Text("pathParamPrefix")+".path", ".")
	params := parameters{
		key: dir, key + ".path": dir, key + ".basename": path.Base(dir),
		key + ".basenameNormalized": strings.Trim(notInName.ReplaceAllString(strings.ToLower(path.Base(dir)), "-"), "-."),
	}
	for i, segment := range strings.Split(dir, "/") {
		params[fmt.Sprintf("%s[%d]", key, i)] = segment
		params[fmt.Sprintf("index .%s.segments %d", key, i)] = segment
	}
	return params.with("values.", git.In("values"))
}

// tag matches a parameter in either of Argo CD's template languages.
var tag = regexp.MustCompile(`\{\{\s*\.?([^{}"]*?)\s*\}\}`)

// render fills in the tags of some JSON that are a plain parameter. It evaluates no function.
func (g *generation) render(template []byte, params parameters) []byte {
	g.budget -= len(template)
	return tag.ReplaceAllFunc(template, func(written []byte) []byte {
		value, known := params[string(tag.FindSubmatch(written)[1])]
		if g.budget -= len(value); !known || g.budget < 0 {
			return written
		}
		quoted, _ := json.Marshal(value) // A string always has a JSON form.
		return quoted[1 : len(quoted)-1]
	})
}
