# A vMCP that rests on every kind of object. Each secret in it has the word hunter2.
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPGroup
metadata: {name: team}
spec: {description: The team}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPServer
metadata: {name: main}
spec:
  groupRef: {name: team}
  replicas: 1
  serviceType: NodePort
  passthroughHeaders: [X-Tenant]
  telemetryConfigRef: {name: otel, serviceName: main}
  embeddingServerRef: {name: embed}
  podTemplateSpec:
    spec: {containers: [{name: vmcp, args: [hunter2], env: [{name: MODE, value: hunter2}]}]}
  incomingAuth:
    type: oidc
    oidcConfigRef: {name: sso, audience: main, resourceUrl: "https://ada:hunter2@mcp.example.com/hunter2", scopes: [openid]}
    authzConfig:
      type: inline
      groupClaimName: teams
      inline:
        policies: ['permit(principal in THVGroup::"ops", action, resource);']
  outgoingAuth:
    source: inline
    backends:
      wiki: {type: externalAuthConfigRef, externalAuthConfigRef: {name: key}}
  config:
    metadata: {owner: hunter2}
    operational: {logLevel: debug, timeouts: {default: 10s, perWorkload: {pods: 20s}}}
    audit: {enabled: true, excludeEventTypes: [mcp_ping]}
    optimizer: {maxToolsToReturn: 5, semanticDistanceThreshold: "0.5"}
    outgoingAuth:
      source: inline
      default: {type: header_injection, headerInjection: {headerName: X-Id, headerValue: hunter2}}
      backends:
        wiki: {type: token_exchange, tokenExchange: {clientSecret: hunter2, tokenUrl: "https://login.example.com/t?k=hunter2"}}
    aggregation:
      defaultToolVisibility: deny
      conflictResolutionConfig: {prefixFormat: "{workload}-", priorityOrder: [pods, wiki]}
      tools:
        - workload: pods
          filter: [list, absent]
          overrides:
            list: {description: Lists pods.}
            delete: {description: Is hidden., annotations: {destructiveHint: true}}
        - {workload: wiki, toolConfigRef: {name: narrow}}
        - {workload: remote, excludeAll: true}
    compositeToolRefs: [{name: report}]
    compositeTools:
      - name: restart
        description: Restarts pods.
        timeout: 5m
        annotations: {title: Restart, destructiveHint: true}
        parameters: {type: object, properties: {really: {type: boolean}}}
        steps:
          - {id: find, tool: pods.list, onError: {action: retry, retryCount: 2}}
          - {id: ask, type: elicitation, message: "Sure?", schema: {type: object}, onDecline: {action: continue}, dependsOn: [find]}
          - id: each
            type: forEach
            collection: "{{json .steps.find.output.pods}}"
            itemVar: pod
            maxParallel: 2
            dependsOn: [ask]
            step:
              id: delete
              tool: pods.delete
              arguments:
                name: "{{.forEach.pod}}"
                force: true
                labels: []
                password: hunter2
                headers: {X-Id: hunter2}
                hook: https://hooks.example.com/hunter2
                command: login --token hunter2
                note: ghp_hunter2hunter2hunter2hunter2
        output:
          properties:
            done: {type: string, description: What was done, value: all, default: none}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: VirtualMCPCompositeToolDefinition
metadata: {name: report}
spec:
  name: report
  description: Reports.
  steps: [{id: a, tool: wiki.search, condition: "true", defaultResults: {text: none}, arguments: {query: outage}}]
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPToolConfig
metadata: {name: narrow}
spec: {toolsFilter: [search], toolsOverride: {gone: {name: other}}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServer
metadata:
  name: pods
  annotations: {toolhive.stacklok.dev/tool-definitions: '[{"name": "list", "annotations": {"readOnlyHint": true}}, {"name": "delete"}]'}
spec:
  groupRef: {name: team}
  image: registry.example.com/pods:1
  transport: streamable-http
  proxyPort: 9000
  args: [--mode, hunter2]
  env: [{name: MODE, value: hunter2}]
  secrets: [{name: pods, key: token}]
  resources: {limits: {cpu: "1"}}
  authzConfigRef: {name: own}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPServerEntry
metadata:
  name: wiki
  annotations: {toolhive.stacklok.dev/tool-definitions: '[{"name": "search"}]'}
spec:
  groupRef: {name: team}
  remoteUrl: https://ada:hunter2@wiki.example.com/hunter2/mcp?k=hunter2
  transport: sse
  headerForward: {addPlaintextHeaders: {X-Id: hunter2}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPRemoteProxy
metadata:
  name: remote
  annotations: {toolhive.stacklok.dev/tool-definitions: '[]'}
spec: {groupRef: {name: team}, remoteUrl: "https://remote.example.com/mcp#hunter2", oidcConfigRef: {name: theirs, audience: remote}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPOIDCConfig
metadata: {name: sso}
spec: {type: inline, inline: {issuer: "https://ada:hunter2@login.example.com/realm", clientSecretRef: {name: sso, key: secret}}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPOIDCConfig
metadata: {name: theirs}
spec: {type: inline, inline: {issuer: "https://other.example.com", jwksAllowPrivateIP: true}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPAuthzConfig
metadata: {name: own}
spec: {type: cedarv1, config: {policies: ['permit(principal, action, resource);'], entities_json: '[]'}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPExternalAuthConfig
metadata: {name: key}
spec: {type: headerInjection, headerInjection: {headerName: X-Key, valueSecretRef: {name: wiki, key: key}}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPTelemetryConfig
metadata: {name: otel}
spec: {openTelemetry: {enabled: true, tracing: {enabled: true}, endpoint: "ada:hunter2@otel.example.com:4318", headers: {X-Id: hunter2}}}
---
apiVersion: toolhive.stacklok.dev/v1beta1
kind: EmbeddingServer
metadata: {name: embed}
spec: {model: small, args: [hunter2], env: [{name: MODE, value: hunter2}]}
