# Each vMCP's annotation has the reason that its condition must end with, or is "sound".
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata: {name: team}
spec: {}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServerEntry
metadata: {name: files}
spec: {groupRef: {name: team}, remoteUrl: "https://files.example.com/mcp", transport: streamable-http}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPOIDCConfig
metadata: {name: login}
spec: {type: inline, inline: {issuer: "https://login.example.com", clientId: vmcp, clientSecretRef: {name: absent, key: secret}}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: plain
  annotations: {record.vmcp-guard.dev/reason: sound}
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config: {aggregation: {tools: [{workload: files}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: with-template
  annotations: {record.vmcp-guard.dev/reason: sound}
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config: {aggregation: {tools: [{workload: files}]}}
  podTemplateSpec: {spec: {containers: [{name: vmcp, resources: {limits: {memory: 1Gi}}, env: [{name: NOTE, value: "<é&>"}], ports: [{name: debug, containerPort: 6060}]}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: misspelt-resource
  annotations: {record.vmcp-guard.dev/reason: ToolHiveFailed}
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config: {aggregation: {tools: [{workload: files}]}}
  podTemplateSpec: {spec: {containers: [{name: vmcp, resources: {limits: {memroy: 1Gi}}}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: misspelt-later
  annotations: {record.vmcp-guard.dev/reason: ToolHiveFailed}
spec:
  groupRef: {name: team}
  incomingAuth: {type: anonymous}
  config: {aggregation: {tools: [{workload: files}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: missing-group
  annotations: {record.vmcp-guard.dev/reason: ToolHiveFailed}
spec:
  groupRef: {name: absent}
  incomingAuth: {type: anonymous}
  config: {aggregation: {tools: [{workload: files}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: missing-secret
  annotations: {record.vmcp-guard.dev/reason: ToolHiveFailed}
spec:
  groupRef: {name: team}
  incomingAuth: {type: oidc, oidcConfigRef: {name: login, audience: a}}
  config: {aggregation: {tools: [{workload: files}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: missing-provider
  annotations: {record.vmcp-guard.dev/reason: ToolHiveFailed}
spec:
  groupRef: {name: team}
  incomingAuth: {type: oidc, oidcConfigRef: {name: absent, audience: a}}
  config: {aggregation: {tools: [{workload: files}]}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: provider-removed
  annotations: {record.vmcp-guard.dev/reason: sound}
spec:
  groupRef: {name: team}
  incomingAuth: {type: oidc, oidcConfigRef: {name: absent, audience: a}}
  config: {aggregation: {tools: [{workload: files}]}}
