// Package crdcheck validates objects against their CRDs, with the API server's own libraries.
package crdcheck

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// A Definition is one CRD. It compiles a version's schema when that is first needed.
type Definition struct {
	crd        apiextensionsv1.CustomResourceDefinition
	validators map[string]*validator
}

type validator struct {
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// Parse reads the JSON of a CRD.
func Parse(data []byte) (*Definition, error) {
	d := &Definition{validators: map[string]*validator{}}
	return d, json.Unmarshal(data, &d.crd)
}

// Kind returns the kind that it defines.
func (d *Definition) Kind() string { return d.crd.Spec.Names.Kind }

// Validate returns what the API server would refuse in the JSON of a new object. The error is a fault in the CRD.
func (d *Definition) Validate(ctx context.Context, version string, data []byte) (field.ErrorList, error) {
	var served []string
	for _, v := range d.crd.Spec.Versions {
		if v.Served {
			served = append(served, d.crd.Spec.Group+"/"+v.Name)
		}
		if v.Name != version || !v.Served {
			continue
		}
		if d.validators[version] == nil {
			compiled, err := compile(v.Schema)
			if err != nil {
				return nil, fmt.Errorf("the CRD of %s is not valid: %w", d.Kind(), err)
			}
			d.validators[version] = compiled
		}
		return d.validators[version].validate(ctx, data)
	}
	return field.ErrorList{field.NotSupported(field.NewPath("apiVersion"), d.crd.Spec.Group+"/"+version, served)}, nil
}

func compile(written *apiextensionsv1.CustomResourceValidation) (*validator, error) {
	props := &apiextensions.JSONSchemaProps{}
	if written != nil && written.OpenAPIV3Schema != nil {
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written.OpenAPIV3Schema, props, nil); err != nil {
			return nil, err
		}
	}
	structural, err := schema.NewStructural(props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(props)
	return &validator{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, err
}

// validate takes the API server's steps, in its order.
func (v *validator) validate(ctx context.Context, data []byte) (field.ErrorList, error) {
	var object map[string]any
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	delete(object, "status")
	pruning.Prune(object, v.structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	defaulting.Default(object, v.structural)

	refusals := validateMetadata(object)
	refusals = append(refusals, validation.ValidateCustomResource(nil, object, v.openAPI)...)
	refusals = append(refusals, listtype.ValidateListSetsAndMaps(nil, v.structural, object)...)
	// The rules assume that the schema holds.
	if len(refusals) == 0 && v.rules != nil {
		refusals, _ = v.rules.Validate(ctx, nil, v.structural, object, nil, celconfig.RuntimeCELCostBudget)
	}
	return refusals, nil
}

// validateMetadata checks the name, the labels and the annotations, and the namespace if there is one.
func validateMetadata(object map[string]any) field.ErrorList {
	path := field.NewPath("metadata")
	metadata, found, err := objectmeta.GetObjectMeta(object, false)
	if err != nil || !found {
		return field.ErrorList{field.Invalid(path, nil, "it is missing, or has a value of the wrong type")}
	}
	return apivalidation.ValidateObjectMeta(metadata, metadata.Namespace != "", apivalidation.NameIsDNSSubdomain, path)
}
