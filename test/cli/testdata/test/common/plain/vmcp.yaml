apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata: {name: ops, namespace: team}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: pods
  namespace: team
  annotations:
    toolhive.stacklok.dev/tool-definitions: |
      [{"name": "get", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}},
       {"name": "delete", "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}, "grace": {"type": "integer"}}, "required": ["name"], "additionalProperties": false}}]
spec: {image: pods:1, groupRef: {name: ops}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: files
  namespace: team
  annotations:
    toolhive.stacklok.dev/tool-definitions: |
      [{"name": "read_file", "annotations": {"readOnlyHint": true}}, {"name": "delete"}]
spec: {image: files:1, groupRef: {name: ops}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: oncall, namespace: team}
spec:
  groupRef: {name: ops}
  incomingAuth: {type: anonymous}
  config:
    compositeToolRefs: [{name: restart}]
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPCompositeToolDefinition
metadata: {name: restart, namespace: team}
spec:
  name: restart
  description: Restart the web pod.
  steps:
  - {id: look, tool: pods_get, arguments: {name: web}}
  - {id: ask, type: elicitation, dependsOn: [look], message: Are you sure, schema: {type: object, properties: {sure: {type: boolean}}}}
  - {id: delete, tool: pods_delete, dependsOn: [ask], arguments: {name: web, grace: 5}}
