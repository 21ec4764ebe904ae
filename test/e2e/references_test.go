package e2e

import (
	"testing"

	"vmcp-guard.dev/vmcp-guard/test/cluster"
	"vmcp-guard.dev/vmcp-guard/test/mcpserver"
)

const usesToolConfig = "tools: [{workload: files, toolConfigRef: {name: tools}}]"

func TestDefinitionIsJudgedThroughEachServerThatUsesIt(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	s.given(definition(readOnlyClaim, "files_read"))
	s.apply(vmcp(allowAll, usesDefinition).named("first"), silent)
	s.apply(vmcp(allowAll, usesDefinition).named("second"), silent)
	s.apply(vmcp(allowAll).named("bystander"), silent)

	s.apply(definition(readOnlyClaim, "files_write"),
		denied("annotation-contradiction").saying("spec.annotations.readOnlyHint", "first", "second").notSaying("bystander"))
	s.apply(definition("", "files_raed"), denied("step-unresolved").saying("spec.steps[0].tool", "files_read"))
	s.apply(definition("", "files_write"), silent)
}

func TestUnusedDefinitionGetsTheChecksThatNeedNoBackend(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	cyclic := definition("", "")
	cyclic.spec = "{name: loop, description: A cycle., steps: [{id: a, tool: t, dependsOn: [b]}, {id: b, tool: t, dependsOn: [a]}]}"
	s.apply(cyclic, denied("invalid-config").saying("dependsOn"))
	s.apply(definition(readOnlyClaim, "files_write"), silent)

	// The server that adds the reference takes on what is behind it.
	s.apply(vmcp(allowAll, usesDefinition), denied("annotation-contradiction").saying("shared-flow"))
}

func TestServerMayBeAppliedBeforeWhatItReferences(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	s.apply(vmcp(allow(usesToolConfig), usesDefinition), warned("unverified").saying("shared-flow", "MCPToolConfig"))
	s.given(toolConfig("toolsFilter: [read, write]"))
	s.apply(definition(readOnlyClaim, "files_write"), denied("annotation-contradiction").saying("gateway"))
	s.apply(definition(readOnlyClaim, "files_read"), silent)
}

func TestToolConfigIsJudgedThroughEachServerThatUsesIt(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool, writeTool)
	s.given(toolConfig("toolsFilter: [read]"))
	s.apply(vmcp(allow(usesToolConfig), readOnlyFlow("files_read")), silent)

	s.try(toolConfig("toolsFilter: [read, wirte]"), warned("filter-unmatched").saying("spec.toolsFilter[1]", "write", "gateway"))
	s.try(toolConfig("{toolsFilter: [read], toolsOverride: {write: {name: read}}}"), denied("tool-collision").tolerating("annotation-contradiction").saying("gateway"))
	s.try(toolConfig("{toolsFilter: [read], toolsOverride: {write: {annotations: {readOnlyHint: false}}}}"), denied("invalid-config").saying("gateway"))
	s.try(toolConfig("toolsFilter: []"), warned("exposure").saying("gateway"))
	// What it breaks in the server's own fields is for the server to fix.
	s.try(toolConfig("toolsFilter: [write]"), warned("annotation-hidden-step").saying("gateway"))
}

// A rename is in one object, and the step that uses the name is in another.
func TestCoupledEditsCanBeAppliedInSomeOrder(t *testing.T) {
	t.Parallel()
	t.Run("tool config, then server", func(t *testing.T) {
		s := newSpace(t)
		s.backend("files", readTool)
		s.given(toolConfig("toolsOverride: {read: {name: view}}"))
		s.apply(vmcp(allow(usesToolConfig), flow("files_view")), silent)

		s.apply(toolConfig("toolsOverride: {read: {name: open}}"), warned("step-unresolved").saying("gateway", "files_view"))
		s.apply(vmcp(allow(usesToolConfig), flow("files_open")), silent)
	})
	t.Run("server, then definition", func(t *testing.T) {
		s := newSpace(t)
		s.backend("files", readTool)
		s.given(definition("", "files_read"))
		s.apply(vmcp(allowAll, usesDefinition), silent)

		s.apply(vmcp(allow("tools: [{workload: files, overrides: {read: {name: open}}}]"), usesDefinition),
			warned("step-unresolved").saying("shared-flow", "files_open"))
		s.apply(definition("", "files_open"), silent)
	})
}

func TestChangesToBackendsAndDeletionsWarn(t *testing.T) {
	t.Parallel()
	root := spaceIn(t, shared)
	root.backend("files", readTool, writeTool)
	root.backend("spare", readTool)
	root.given(definition("", "files_view"), toolConfig("toolsOverride: {read: {name: view}}"))
	root.apply(vmcp(allow(usesToolConfig), usesDefinition), silent)

	for name, tc := range map[string]struct {
		args []string
		want verdict
	}{
		"delete a backend that a step needs": {
			[]string{"delete", "mcpserver/files"},
			anyWarning.saying("gateway", "shared_flow"),
		},
		"move it to another group": {
			[]string{"patch", "mcpserver/files", "--type=merge", `--patch={"spec": {"groupRef": {"name": "other"}}}`},
			anyWarning.saying("gateway", "shared_flow"),
		},
		"delete the group":       {[]string{"delete", "mcpgroup/team"}, anyWarning.saying("gateway")},
		"delete the definition":  {[]string{"delete", "virtualmcpcompositetooldefinition/shared-flow"}, anyWarning.saying("gateway")},
		"delete the tool config": {[]string{"delete", "mcptoolconfig/tools"}, anyWarning.saying("gateway")},
		"delete a spare backend": {[]string{"delete", "mcpserver/spare"}, silent},
		"label a backend":        {[]string{"label", "mcpserver/files", "tier=gold"}, silent},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := root.in(t)
			s.dryRun(tc.want, "", tc.args...)
		})
	}
}

func TestBackendThatJoinsAGroupIsWarnedOfExposure(t *testing.T) {
	s := newSpace(t)
	s.backend("files", readTool)
	s.given(
		vmcp("aggregation: {tools: [{workload: files}]}").named("careless"),
		vmcp("aggregation: {defaultToolVisibility: deny, tools: [{workload: files}]}").named("careful"),
		vmcp(allowAll).named("generous"),
	)
	exposed := warned("exposure").saying("careless", "defaultToolVisibility").notSaying("careful", "generous")
	server := s.serve(mcpserver.Options{Tools: tools(writeTool)})

	s.try(object(cluster.MCPServer, "shell", "{image: registry.example.com/shell, groupRef: {name: team}}"), exposed)
	s.try(object(cluster.MCPRemoteProxy, "shell", "{remoteUrl: '"+server.URL+"', groupRef: {name: team}}"), exposed)
	s.try(object(cluster.MCPServerEntry, "shell", "{remoteUrl: '"+server.URL+"', transport: sse, groupRef: {name: team}}"), exposed)
	if server.Requests() != 0 {
		t.Error("a URL from a dry run was dialled")
	}

	s.member(cluster.Backend{Name: "shell", Group: "other"}, server)
	s.run(exposed, "patch", "mcpserver/shell", "--type=merge", `--patch={"spec": {"groupRef": {"name": "team"}}}`)
}
