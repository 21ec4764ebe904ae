# The backends of version2.json, which release 0.2.1 wrote.
{apiVersion: toolhive.stacklok.dev/v1beta1, kind: MCPGroup, metadata: {name: team}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata: {name: notes}
spec:
  groupRef: {name: team}
  image: registry.example.com/notes:1
  args: [--password, hunter2, -t, stdio, "postgres://me:hunter2@db/notes", "--run=serve --token x --all"]
  env: [{name: TOOLSETS, value: basic}, {name: ENABLE_CODE_EXECUTION, value: "true"}]
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServerEntry
metadata: {name: wiki}
spec: {groupRef: {name: team}, remoteUrl: "https://wiki.example.com/mcp?key=hunter2&space=docs", transport: streamable-http}
