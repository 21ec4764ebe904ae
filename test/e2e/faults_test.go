package e2e

import (
	"fmt"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/expect"
)

// The webhook's watch may not have delivered the definition yet. It may say
// so, but it must neither pass a broken one in silence nor deny a sound one.
func TestDefinitionCreatedAMillisecondAgo(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	live(s, "files")

	for i := range 40 {
		name := fmt.Sprintf("flow-%d", i)
		server := vmcp(allowAll, "compositeToolRefs: [{name: "+name+"}]").in(s)
		sound := i%2 == 0
		tool := map[bool]string{true: "files_read", false: "files_write"}[sound]
		expect.NoError(t, s.cluster.Client.Create(t.Context(), definition(readOnlyClaim, tool).named(name).in(s)))
		warnings, err := s.cluster.DryRunCreate(t.Context(), server)
		if sound && (err != nil || len(warnings) > 0) || !sound && !apierrors.IsForbidden(err) {
			t.Errorf("a definition that calls %s: got %v, %q", tool, err, warnings)
		}
	}
}

func TestDefinitionFixedAMillisecondAgo(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	live(s, "files")

	for i := range 20 {
		name := fmt.Sprintf("flow-%d", i)
		server := vmcp(allowAll, "compositeToolRefs: [{name: "+name+"}]").in(s)
		broken, fixed := definition(readOnlyClaim, "files_write").named(name).in(s), definition(readOnlyClaim, "files_read").named(name).in(s)
		expect.NoError(t, s.cluster.Client.Create(t.Context(), broken))
		fixed.SetResourceVersion(broken.GetResourceVersion())
		expect.NoError(t, s.cluster.Client.Update(t.Context(), fixed))
		if _, err := s.cluster.DryRunCreate(t.Context(), server); err != nil {
			t.Errorf("denied for a definition that was already fixed: %v", err)
		}
	}
}

func TestAPIServerRestart(t *testing.T) {
	t.Parallel()
	s := spaceIn(t, borrowCluster(t))
	webhook := s.guard()
	s.backend("before", readTool, writeTool)
	live(s, "before")

	expect.NoError(t, s.cluster.RestartAPIServer())
	s.eventually(func() error { return s.kubectl("", "get", "virtualmcpservers,mcpservers").Err })
	s.backend("after", readTool, writeTool)
	live(s, "before")
	live(s, "after")
	expect.NoError(t, webhook.WaitReady(t.Context()))
}

func TestWebhookStartsBeforeTheCRDsExist(t *testing.T) {
	t.Parallel()
	s := emptySpace(t, newCluster(t, cluster.Options{NoCRDs: true}))
	s.guard() // It becomes ready, or `helm install --wait` would fail.

	expect.NoError(t, s.cluster.InstallCRDs())
	expect.NoError(t, s.cluster.CreateGroup(t.Context(), s.namespace, team))
	s.backend("files", readTool, writeTool)
	live(s, "files")
}

// ToolHive's CRDs before v0.42.1 prune the visibility field.
func TestOldCRDsThatPruneVisibility(t *testing.T) {
	t.Parallel()
	c := newCluster(t, cluster.Options{NoCRDs: true})
	expect.NoError(t, c.InstallCRDs(func(crd *apiextensionsv1.CustomResourceDefinition) {
		for _, version := range crd.Spec.Versions {
			config := version.Schema.OpenAPIV3Schema.Properties["spec"].Properties["config"]
			delete(config.Properties["aggregation"].Properties, "defaultToolVisibility")
		}
	}))
	s := spaceIn(t, c)
	s.guard()
	s.backend("files", readTool)
	s.backend("shell", writeTool)
	restricted := vmcp("aggregation: {defaultToolVisibility: deny, tools: [{workload: files}]}")

	s.apply(restricted, visibilityIgnored.saying("CRD", "v0.42.1"), "--validate=false")
	expect.NoError(t, c.InstallCRDs())
	unguarded := emptySpace(t, c)
	s.eventually(func() error {
		stored := restricted.in(unguarded)
		_, err := c.DryRunCreate(t.Context(), stored)
		expect.NoError(t, err)
		return expect.Missing(fmt.Sprint(stored.Object["spec"]), "defaultToolVisibility")
	})
	s.apply(restricted, silent, "--validate=false")
}
