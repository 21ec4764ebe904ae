# Denied. The composite claims to be read-only and writes a file, so ToolHive
# would drop it and still report Ready.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: reports
spec:
  groupRef:
    name: team
  incomingAuth:
    type: anonymous
  config:
    aggregation:
      defaultToolVisibility: allow
    compositeTools:
      - name: report
        description: Save the open tickets to a file.
        annotations:
          readOnlyHint: true
        steps:
          - id: find
            tool: tickets_search
            type: tool
            arguments:
              query: is:open
          - id: save
            tool: files_write_file
            type: tool
            dependsOn: [find]
            arguments:
              path: open-tickets.txt
              content: "{{ .steps.find.output.text }}"
