apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata:
  name: helpdesk
spec: {}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: desk
spec:
  image: registry.example.com/mcp/desk:1.0
  transport: streamable-http
  groupRef:
    name: helpdesk
