package judge

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"vmcp-guard.dev/vmcp-guard/cli/crdcheck"
	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/cli/workspace"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/policy"
	"vmcp-guard.dev/vmcp-guard/policy/finding"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// A crdValidator finds what the API server would refuse in the files.
type crdValidator struct {
	// cluster is nil offline.
	cluster *workspace.Cluster
	// definitions has nil for a kind whose CRD is not to be had.
	definitions map[toolhive.Kind]*crdcheck.Definition
}

// newCRDValidator takes a kind's CRD from --crds, or else from the files, or else from the cluster.
func newCRDValidator(crds [][]byte, cluster *workspace.Cluster) (*crdValidator, error) {
	c := &crdValidator{cluster: cluster, definitions: map[toolhive.Kind]*crdcheck.Definition{}}
	for _, data := range crds {
		definition, err := crdcheck.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("reading one of ToolHive's CRDs: %w", err)
		}
		c.definitions[toolhive.Kind(definition.Kind())] = definition
	}
	return c, nil
}

func (c *crdValidator) definitionOf(ctx context.Context, kind toolhive.Kind) *crdcheck.Definition {
	if _, asked := c.definitions[kind]; !asked && c.cluster != nil {
		c.definitions[kind] = nil
		if definition, err := crdcheck.Parse(c.cluster.CRD(ctx, kind)); err == nil {
			c.definitions[kind] = definition
		}
	}
	return c.definitions[kind]
}

// validateAll validates each document once, and returns the refusals by the first view that has it.
// An object that its own CRD accepts is spared our model of the CRD, which may be older.
func (c *crdValidator) validateAll(ctx context.Context, views []*workspace.View) (map[*workspace.View][]policy.Found, error) {
	refusals := map[*workspace.View][]policy.Found{}
	seen := map[*manifest.Document]bool{}
	for _, v := range views {
		for ref, d := range v.Documents {
			if d.Standalone || ref.Kind == toolhive.KindConfigMap || c.definitionOf(ctx, ref.Kind) == nil || seen[d] {
				continue
			}
			seen[d] = true
			found, err := c.validate(ctx, d)
			if err != nil {
				return nil, err
			}
			d.Object.Manifest().Unvalidated = len(found) > 0
			refusals[v] = append(refusals[v], found...)
		}
	}
	return refusals, nil
}

// notYetDenied returns the refusals that no rule has denied in its own words.
func notYetDenied(refusals []policy.Found, found []policy.Weighed) []policy.Found {
	return slices.DeleteFunc(refusals, func(refusal policy.Found) bool {
		return slices.ContainsFunc(found, func(f policy.Weighed) bool {
			return f.Rule == refusal.Rule && f.Level == policy.Deny && overlap(f.Place, refusal.Place)
		})
	})
}

// overlap reports whether two places are the same, or one is a key of the other.
func overlap(a, b toolhive.Place) bool {
	isKeyOf := func(inner, outer *toolhive.Path) bool {
		return inner != nil && inner.Parent().Equal(outer) && !outer.Equal(toolhive.SpecPath)
	}
	return a.Object == b.Object && (a.Path.Equal(b.Path) || isKeyOf(a.Path, b.Path) || isKeyOf(b.Path, a.Path))
}

func (c *crdValidator) validate(ctx context.Context, d *manifest.Document) ([]policy.Found, error) {
	ref := toolhive.RefTo(d.Object)
	_, version, _ := strings.Cut(d.Object.Manifest().APIVersion, "/")
	refusals, err := c.definitions[ref.Kind].Validate(ctx, version, d.JSON())
	var findings []policy.Found
	for _, refusal := range refusals {
		path := parseFieldPath(refusal.Field)
		if refused, isText := refusal.BadValue.(string); isText && manifest.AllPlaceholders(refused) != nil || isPlaceholderText(d.Value(path)) {
			continue // Its value is not known yet.
		}
		findings = append(findings, policy.Invalid(ref, finding.Finding{
			Place: toolhive.Place{Object: ref, Path: path}, Key: "crd " + refusal.ErrorBody(),
			Message: "the API server would refuse this, by ToolHive's CRD: " + describeRefusal(refusal) + ".",
		}))
	}
	return findings, err
}

func isPlaceholderText(value jsontext.Value) bool {
	return value.Kind() == '"' && manifest.AllPlaceholders(string(value)) != nil
}

func describeRefusal(refusal *field.Error) string {
	// The value is left out, as it may be a whole object, or a secret.
	described := refusal.Type.String()
	if refusal.Detail != "" {
		described += ": " + refusal.Detail
	}
	return strings.TrimSuffix(text.Plain(described, 500), ".")
}

var fieldSegment = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// parseFieldPath reads a path as Kubernetes writes it, such as spec.steps[0].id.
func parseFieldPath(written string) *toolhive.Path {
	var path *toolhive.Path
	for _, match := range fieldSegment.FindAllStringSubmatch(strings.TrimPrefix(written, "<nil>"), -1) {
		if index, err := strconv.Atoi(match[1]); err == nil && index >= 0 {
			path = path.At(index)
		} else {
			path = path.Child(match[1] + match[2])
		}
	}
	return path
}
