# "sound" and "drifted" share a definition. The backend of "drifted" no longer has the tool that it calls.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPCompositeToolDefinition
metadata: {name: shared}
spec:
  name: report
  description: Reads the report.
  steps: [{id: read, tool: files_read}]
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata: {name: current}
spec: {}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServerEntry
metadata:
  name: files
  annotations:
    toolhive.stacklok.dev/tool-definitions: '[{"name": "read", "inputSchema": {"type": "object"}}, {"name": "write", "inputSchema": {"type": "object"}}]'
spec: {groupRef: {name: current}, remoteUrl: "https://files.example.com/mcp", transport: streamable-http}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: sound}
spec:
  groupRef: {name: current}
  incomingAuth: {type: anonymous}
  config:
    compositeToolRefs: [{name: shared}]
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata: {name: upgraded}
spec: {}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServerEntry
metadata:
  name: new-files
  annotations:
    toolhive.stacklok.dev/tool-definitions: '[{"name": "read_file", "inputSchema": {"type": "object"}}]'
spec: {groupRef: {name: upgraded}, remoteUrl: "https://new-files.example.com/mcp", transport: streamable-http}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: drifted}
spec:
  groupRef: {name: upgraded}
  incomingAuth: {type: anonymous}
  config:
    aggregation:
      conflictResolutionConfig: {prefixFormat: files_}
    compositeToolRefs: [{name: shared}]
