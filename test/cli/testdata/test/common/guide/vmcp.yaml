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
kind: MCPOIDCConfig
metadata: {name: login, namespace: team}
spec: {type: inline, inline: {issuer: "https://login.example.com"}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: oncall, namespace: team}
spec:
  groupRef: {name: ops}
  incomingAuth:
    type: oidc
    oidcConfigRef: {name: login, audience: oncall}
    authzConfig:
      type: inline
      inline:
        policies:
        - permit(principal, action, resource) when { resource has readOnlyHint && resource.readOnlyHint };
        - permit(principal in THVGroup::"sre", action, resource);
  config:
    aggregation: {defaultToolVisibility: allow}
    compositeTools:
    - name: restart
      description: Restart a pod.
      timeout: 1m
      parameters: {type: object, properties: {pod: {type: string}}, required: [pod]}
      steps:
      - {id: look, tool: pods_get, arguments: {name: "{{.params.pod}}"}}
      - id: ask
        type: elicitation
        dependsOn: [look]
        message: "Delete {{.params.pod}}, which is {{.steps.look.output.phase}}?"
        schema: {type: object, properties: {sure: {type: boolean}}}
      - id: delete
        tool: pods_delete
        dependsOn: [ask]
        condition: "{{.steps.ask.output.content.sure}}"
        arguments: {name: "{{.params.pod}}"}
        defaultResults: {deleted: false}
      output:
        properties:
          deleted: {type: boolean, description: Whether it is gone., value: "{{.steps.delete.output.deleted}}"}
