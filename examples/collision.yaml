# Denied. The backend's "search" is already served as tickets_search, and on
# such a clash ToolHive drops every composite of the server.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: triage
spec:
  groupRef:
    name: team
  incomingAuth:
    type: anonymous
  config:
    aggregation:
      defaultToolVisibility: allow
    compositeTools:
      - name: tickets_search
        description: Find the urgent tickets.
        steps:
          - id: find
            tool: tickets.search
            type: tool
            arguments:
              query: priority:urgent
