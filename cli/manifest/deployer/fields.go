package deployer

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest/yamlfile"
)

// A fieldTable accounts for the fields of a spec, as paths with white space between them.
// A path covers all that is below it. Any other field is reported as not followed.
type fieldTable struct {
	followed string
	// noBearing are those that cannot change which ToolHive objects are applied, nor what they say.
	noBearing string
}

var (
	fluxFields = fieldTable{
		followed: `path sourceRef kubeConfig targetNamespace namePrefix nameSuffix patches images components
			ignoreMissingComponents commonMetadata.labels commonMetadata.annotations
			postBuild.substitute postBuild.substituteFrom postBuild.substituteStrategy`,
		// What decryption reveals is treated as a placeholder.
		noBearing: `interval retryInterval timeout dependsOn prune deletionPolicy suspend force wait healthChecks
			healthCheckExprs ignore serviceAccountName buildMetadata validation decryption`,
	}
	argoFields = fieldTable{
		followed:  `source sources sourceHydrator destination.name destination.server destination.namespace`,
		noBearing: `project syncPolicy ignoreDifferences info revisionHistoryLimit`,
	}
	argoSourceFields = fieldTable{
		followed: `path directory.recurse directory.include directory.exclude kustomize.namespace
			kustomize.namePrefix kustomize.nameSuffix kustomize.patches kustomize.images kustomize.components
			kustomize.ignoreMissingComponents kustomize.commonLabels kustomize.commonAnnotations`,
		// Charts and Jsonnet files are accounted for as unread themselves.
		noBearing: `repoURL targetRevision tagPrefix ref name chart helm directory.jsonnet kustomize.replicas
			kustomize.version kustomize.kubeVersion kustomize.apiVersions kustomize.forceCommonLabels
			kustomize.forceCommonAnnotations kustomize.labelWithoutSelector kustomize.labelIncludeTemplates`,
	}
	// A parameter that is not worked out stays unfilled, which is reported where it matters.
	setFields = fieldTable{
		followed:  `generators template goTemplate`,
		noBearing: `goTemplateOptions syncPolicy strategy preservedFields ignoreApplicationDifferences applyNestedSelectors`,
	}
)

// unfollowed returns the paths of the fields that are set, and that the table lacks.
func (t fieldTable) unfollowed(spec yamlfile.Fields) []string {
	return unknownPaths(strings.Fields(t.followed+" "+t.noBearing), "", spec)
}

func unknownPaths(known []string, prefix string, fields yamlfile.Fields) []string {
	var found []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		path := prefix + key
		switch {
		case slices.Contains(known, path), isUnset(fields[key]):
		case slices.ContainsFunc(known, func(other string) bool { return strings.HasPrefix(other, path+".") }):
			found = append(found, unknownPaths(known, path+".", fields.In(key))...)
		default:
			found = append(found, path)
		}
	}
	return found
}

// isUnset does not hold for an empty mapping, since that is enough to switch a plugin on.
func isUnset(value []byte) bool {
	return slices.Contains([]string{"null", "false", `""`, "[]"}, string(value))
}

// decode leaves a field of the wrong type empty, and still reads the others.
func decode[T any](data []byte) *T {
	var value T
	_ = json.Unmarshal(data, &value)
	return &value
}
