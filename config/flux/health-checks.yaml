# Health checks that read vmcp-guard's ToolsVerified condition. Copy healthCheckExprs
# into the spec of a Flux Kustomization that sets "wait: true", or of a HelmRelease.
#
# An object is in progress until the audit has checked its current spec, so these
# need the audit. Flux stops waiting at its own timeout.
spec:
  healthCheckExprs:
    - apiVersion: toolhive.stacklok.dev/v1beta1
      kind: VirtualMCPServer
      # The audit has a better verdict to come, or ToolHive does not run this spec.
      inProgress: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?reason.orValue('') in ['BackendStarting', 'ToolHivePending', 'ToolHiveFailed'])
      failed: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status == 'False')
      # These expressions replace Flux's own check of the Ready condition, so the third line repeats it.
      # That condition stays false if the vMCP is scaled to zero, or is Degraded by a backend that is.
      current: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status != 'False' &&
        (!status.conditions.exists(r, r.type == 'Ready' && r.status != 'True') ||
        spec.?replicas.orValue(1) == 0 ||
        status.?phase.orValue('') == 'Degraded' && c.status == 'Unknown'))
    - apiVersion: toolhive.stacklok.dev/v1beta1
      kind: VirtualMCPCompositeToolDefinition
      inProgress: >-
        status.?conditions.orValue([]).exists(c, c.type == 'ToolsVerified' && c.?reason.orValue('') == 'BackendStarting')
      failed: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status == 'False')
      current: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status != 'False')
    # Flux's own check would wait until its timeout for a backend that is scaled to zero.
    - apiVersion: toolhive.stacklok.dev/v1beta1
      kind: MCPServer
      current: >-
        spec.?replicas.orValue(1) == 0 || spec.?backendReplicas.orValue(1) == 0 || status.?phase.orValue('') == 'Stopped' ||
        !status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status != 'True')
    - apiVersion: toolhive.stacklok.dev/v1beta1
      kind: MCPRemoteProxy
      current: >-
        spec.?replicas.orValue(1) == 0 ||
        !status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status != 'True')
