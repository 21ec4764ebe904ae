package deployer

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

var (
	// variable matches Flux's ${NAME} and ${NAME:=default}, and the escape $${NAME}.
	variable     = regexp.MustCompile(`\$?\$\{[A-Za-z_][^{}"]*\}`)
	variableName = regexp.MustCompile(`^\$\{(\w+)`)
)

// Variables returns the parts of s that Flux would fill in.
func Variables(s string) []string {
	found := slices.DeleteFunc(variable.FindAllString(s, -1), func(match string) bool { return strings.HasPrefix(match, "$$") })
	if len(found) == 0 {
		return nil
	}
	return found
}

// Values are variables by name. One that is secret, encrypted or in doubt is nil.
type Values map[string]*string

// IsVariableSource reports whether Flux can take variables from an object.
func IsVariableSource(o yamlfile.Object) bool { return o.Kind() == "ConfigMap" || o.Kind() == "Secret" }

// ValuesIn returns the variables of a ConfigMap or a Secret.
func ValuesIn(o yamlfile.Object) Values {
	values := Values{}
	_ = json.Unmarshal(o.Fields["data"], &values)
	_ = json.Unmarshal(o.Fields["stringData"], &values)
	isSecret := o.Kind() == "Secret"
	for name, value := range values {
		// A Secret's value must never reach a report.
		if isSecret || value != nil && strings.HasPrefix(*value, yamlfile.SOPSPrefix) {
			values[name] = nil
		}
	}
	return values
}

// A Substitution is what the repository tells of a Flux Kustomization's variables.
type Substitution struct {
	values Values
	// complete is set if no other variable exists.
	complete bool
	// always is set if Flux substitutes even when it has no variable.
	always bool
}

// Substitution gathers the deployer's variables. Definitions returns each version of
// a ConfigMap or a Secret that may be in the deployer's cluster.
func (d *Deployer) Substitution(definitions func(Ref) []Values) Substitution {
	s := Substitution{values: Values{}, complete: true}
	if !d.IsFlux() {
		return s
	}
	s.always = d.flux.PostBuild.SubstituteStrategy == "Always"
	for _, ref := range d.flux.PostBuild.SubstituteFrom {
		found := definitions(ref)
		s.complete = s.complete && len(found) == 1
		maps.Copy(s.values, agreed(found))
	}
	for name, value := range d.flux.PostBuild.Substitute {
		s.values[name] = &value
	}
	return s
}

// agreed gives a variable a value only if no definition has another.
func agreed(definitions []Values) Values {
	values := Values{}
	for _, definition := range definitions {
		for name, value := range definition {
			other, seen := values[name]
			if seen && (other == nil || value == nil || *other != *value) {
				value = nil
			}
			values[name] = value
		}
	}
	return values
}

// Apply fills in an object's variables as Flux does, in its YAML. Where Flux would
// write a value that is not in the repository, the variable stays. So do those that Flux
// has no value for, which are also returned.
func (s Substitution) Apply(o yamlfile.Object) (result yamlfile.Object, undefined []string, err error) {
	const optOut = fluxGroup + "/substitute"
	metadata := o.In("metadata")
	optsOut := metadata.In("labels").Text(optOut) == "disabled" || metadata.In("annotations").Text(optOut) == "disabled"
	if optsOut || len(s.values) == 0 && !s.always {
		return o, nil, nil
	}
	written, err := yaml.JSONToYAML(o.JSON)
	if err != nil {
		return o, nil, err
	}
	budget := yamlfile.MaxDocumentBytes
	filled := variable.ReplaceAllStringFunc(string(written), func(match string) string {
		if budget < 0 {
			return ""
		}
		value, ok := s.fill(match)
		if !ok {
			undefined = append(undefined, match)
		}
		budget -= len(value)
		return value
	})
	if budget < 0 {
		return o, nil, errors.New("its variables expand past the limit on a document")
	}
	contents := yamlfile.Parse(yamlfile.File{}, []byte(filled))
	if len(contents.Mappings) != 1 {
		return o, nil, errors.New("it is not valid YAML once its variables are filled in")
	}
	return contents.Mappings[0].Object, undefined, nil
}

// fill returns the value of one variable, or else the variable as it is written. It reports whether Flux can fill it in.
func (s Substitution) fill(written string) (string, bool) {
	match := variableName.FindStringSubmatch(written)
	if match == nil {
		return written, true
	}
	value, defined := s.values[match[1]]
	if value == nil && (defined || !s.complete) {
		return written, true
	}
	filled, err := envsubst.Eval(written, func(string) (string, bool) {
		if value == nil {
			return "", false
		}
		return strings.ReplaceAll(*value, "\n", ""), true
	})
	if err != nil {
		return written, defined
	}
	return filled, true
}
