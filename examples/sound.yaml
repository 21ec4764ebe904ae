# Admitted. It serves three chosen tools, and a composite that is as read-only
# as it claims.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: support
spec:
  groupRef:
    name: team
  incomingAuth:
    type: anonymous
  config:
    aggregation:
      defaultToolVisibility: deny
      tools:
        - workload: files
          filter: [read_file]
        - workload: tickets
          filter: [search, get_ticket]
    compositeTools:
      - name: find_similar
        description: Find tickets that resemble a given one.
        annotations:
          readOnlyHint: true
        parameters:
          type: object
          required: [id]
          properties:
            id: {type: integer}
        steps:
          - id: ticket
            tool: tickets_get_ticket
            type: tool
            arguments:
              id: "{{ json .params.id }}"
          - id: similar
            tool: tickets_search
            type: tool
            dependsOn: [ticket]
            arguments:
              query: "{{ .steps.ticket.output.title }}"
              limit: 5
