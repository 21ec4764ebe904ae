// Package toolhive is our own view of ToolHive's resources: the kinds, the
// fields that we read, and how they are decoded.
//
// The small CRDs under test/crds are generated from these types.
//
// +groupName=toolhive.stacklok.dev
// +versionName=v1beta1
// +kubebuilder:validation:Optional
package toolhive

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0 crd:maxDescLen=0 paths=. output:crd:dir=../test/crds
