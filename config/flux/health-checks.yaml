# Health checks that read vmcp-guard's ToolsVerified condition. Copy healthCheckExprs
# into the spec of a Flux Kustomization that sets "wait: true", or of a HelmRelease.
#
# An object is in progress until the audit has checked its current spec, so these
# need the audit. Flux stops waiting at its own timeout.
spec:
  healthCheckExprs:
    - apiVersion: toolhive.stacklok.dev/v1beta1
      kind: VirtualMCPServer
      failed: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status == 'False')
      # These expressions replace Flux's own check of the Ready condition, so the last line repeats it.
      # That condition stays true while ToolHive runs an earlier spec, so the line before it asks the audit.
      current: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status != 'False') &&
        !status.conditions.exists(c, c.type == 'ToolsVerified' && c.?reason.orValue('') in ['ToolHivePending', 'ToolHiveFailed']) &&
        !status.conditions.exists(c, c.type == 'Ready' && c.status != 'True')
    - apiVersion: toolhive.stacklok.dev/v1beta1
      kind: VirtualMCPCompositeToolDefinition
      failed: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status == 'False')
      current: >-
        status.?conditions.orValue([]).exists(c,
        c.type == 'ToolsVerified' && c.?observedGeneration.orValue(0) == metadata.generation && c.status != 'False')
