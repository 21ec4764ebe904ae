# Denied. No backend has the step's tool, so the composite would never appear.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: runbooks
spec:
  groupRef:
    name: team
  incomingAuth:
    type: anonymous
  config:
    aggregation:
      defaultToolVisibility: allow
    compositeTools:
      - name: runbook
        description: Read the on-call runbook.
        steps:
          - id: read
            tool: files_raed_file
            type: tool
            arguments:
              path: runbook.md
