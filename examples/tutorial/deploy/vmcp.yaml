apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata:
  name: helpdesk
spec:
  groupRef:
    name: helpdesk
  incomingAuth:
    type: oidc
    oidcConfigRef:
      name: login
      audience: helpdesk
    authzConfig:
      type: inline
      inline:
        policies:
          - permit(principal, action, resource) when { resource has readOnlyHint && resource.readOnlyHint };
          - permit(principal in THVGroup::"agents", action, resource);
  config:
    aggregation:
      defaultToolVisibility: deny
      tools:
        - workload: desk
          filter: [search, get_ticket, export_customers, close_ticket]
    compositeTools:
      - name: find_similar
        description: Find tickets that resemble a given one.
        parameters:
          type: object
          required: [id]
          properties:
            id: {type: string}
        steps:
          - id: ticket
            type: tool
            tool: desk_get_ticket
            arguments:
              id: "{{ .params.id }}"
          - id: similar
            type: tool
            tool: desk_search
            dependsOn: [ticket]
            arguments:
              query: "{{ .steps.ticket.output.title }}"
