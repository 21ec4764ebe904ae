package sandbox

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// carried are the fields of a vMCP that go into its configFile.
var carried = strings.Fields(`
	spec.groupRef spec.config.name spec.config.groupRef spec.config.aggregation spec.config.codeMode
	spec.config.compositeTools spec.config.compositeToolRefs spec.config.operational.timeouts

	spec.incomingAuth.type spec.incomingAuth.authzConfigRef
	spec.incomingAuth.authzConfig.type spec.incomingAuth.authzConfig.configMap
	spec.incomingAuth.authzConfig.inline.policies spec.incomingAuth.authzConfig.inline.entitiesJson
	spec.incomingAuth.authzConfig.groupClaimName spec.incomingAuth.authzConfig.roleClaimName spec.incomingAuth.authzConfig.groupEntityType`)

// carriedOfAFile are the further ones of a vMCP that is a configuration file itself.
var carriedOfAFile = strings.Fields(`
	spec.config.incomingAuth.type spec.config.incomingAuth.authz.type
	spec.config.incomingAuth.authz.policies spec.config.incomingAuth.authz.entitiesJson
	spec.config.incomingAuth.authz.groupClaimName spec.config.incomingAuth.authz.roleClaimName spec.config.incomingAuth.authz.groupEntityType`)

// LeftOut returns the fields that a vMCP sets and that the program is not given, sorted.
func LeftOut(config *resolve.Config) []string {
	kept := carried
	if config.VMCP.Standalone {
		kept = slices.Concat(carried, carriedOfAFile)
	}
	fields := fieldsOutside(kept, "spec", config.VMCP.Manifest().Spec())
	account := config.Account()
	for _, key := range slices.Concat(account.Unknown, account.Unlisted, account.Later) {
		field := key.Place.SeenFrom(config.Root)
		isWithin := func(outer string) bool { return strings.HasPrefix(field, outer+".") }
		if key.Place.Object.Kind.ShapesTools() && !slices.ContainsFunc(fields, isWithin) {
			fields = append(fields, field)
		}
	}
	if config.VMCP.Standalone {
		for i := range fields {
			fields[i] = strings.TrimPrefix(fields[i], "spec.config.")
		}
	}
	return text.Distinct(fields)
}

// fieldsOutside returns the outermost fields of a value, which stands at path, that hold nothing that is kept.
func fieldsOutside(kept []string, path string, value jsontext.Value) (fields []string) {
	isInside := func(field string) bool { return strings.HasPrefix(field, path+".") }
	switch {
	case slices.Contains(kept, path):
		return nil
	case !slices.ContainsFunc(kept, isInside):
		return []string{path}
	}
	members := yamlfile.FieldsOf(value)
	for key := range maps.Keys(members) {
		fields = append(fields, fieldsOutside(kept, path+"."+key, members[key])...)
	}
	return fields
}
