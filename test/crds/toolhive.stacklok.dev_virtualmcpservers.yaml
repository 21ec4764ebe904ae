---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: virtualmcpservers.toolhive.stacklok.dev
spec:
  group: toolhive.stacklok.dev
  names:
    kind: VirtualMCPServer
    listKind: VirtualMCPServerList
    plural: virtualmcpservers
    shortNames:
    - vmcp
    singular: virtualmcpserver
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              authServerConfig:
                properties:
                  allowConfidentialClientRegistration:
                    type: boolean
                  authorizationEndpointBaseUrl:
                    type: string
                  baselineClientScopes:
                    items:
                      type: string
                    type: array
                  cimd:
                    properties:
                      cacheFallbackTtl:
                        type: string
                      enabled:
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  delegateClients:
                    items:
                      properties:
                        audiences:
                          items:
                            type: string
                          type: array
                        clientId:
                          type: string
                        scopes:
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  forceConfidentialRedirectUris:
                    items:
                      type: string
                    type: array
                  insecureAllowConfidentialOverLoopbackHTTP:
                    type: boolean
                  insecureAllowHTTP:
                    type: boolean
                  issuer:
                    type: string
                  primaryUpstreamProvider:
                    type: string
                  storage:
                    properties:
                      redis:
                        properties:
                          sentinelConfig:
                            properties:
                              sentinelAddrs:
                                items:
                                  type: string
                                type: array
                              sentinelService:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type:
                        type: string
                    type: object
                  tokenLifespans:
                    properties:
                      accessTokenLifespan:
                        type: string
                      authCodeLifespan:
                        type: string
                      refreshTokenLifespan:
                        type: string
                    type: object
                  trustedIssuers:
                    items:
                      properties:
                        insecureAllowHTTP:
                          type: boolean
                        issuerUrl:
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  upstreamProviders:
                    items:
                      properties:
                        name:
                          type: string
                        oauth2Config:
                          properties:
                            additionalAuthorizationParams:
                              additionalProperties:
                                type: string
                              type: object
                            authorizationEndpoint:
                              type: string
                            insecureAllowHTTP:
                              type: boolean
                            redirectUri:
                              type: string
                            tokenEndpoint:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        oidcConfig:
                          properties:
                            additionalAuthorizationParams:
                              additionalProperties:
                                type: string
                              type: object
                            authorizationEndpoint:
                              type: string
                            insecureAllowHTTP:
                              type: boolean
                            redirectUri:
                              type: string
                            tokenEndpoint:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type:
                          type: string
                      type: object
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              authServerUpstreamFilter:
                properties:
                  defaultUpstreams:
                    items:
                      type: string
                    type: array
                  rules:
                    items:
                      properties:
                        upstreamProviders:
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              config:
                properties:
                  aggregation:
                    properties:
                      conflictResolution:
                        enum:
                        - prefix
                        - priority
                        - manual
                        type: string
                      conflictResolutionConfig:
                        properties:
                          prefixFormat:
                            type: string
                          priorityOrder:
                            items:
                              type: string
                            type: array
                        type: object
                      defaultToolVisibility:
                        enum:
                        - allow
                        - deny
                        type: string
                      excludeAllTools:
                        type: boolean
                      tools:
                        items:
                          properties:
                            excludeAll:
                              type: boolean
                            filter:
                              items:
                                type: string
                              type: array
                            overrides:
                              additionalProperties:
                                properties:
                                  annotations:
                                    properties:
                                      destructiveHint:
                                        type: boolean
                                      idempotentHint:
                                        type: boolean
                                      openWorldHint:
                                        type: boolean
                                      readOnlyHint:
                                        type: boolean
                                      title:
                                        type: string
                                    type: object
                                  description:
                                    type: string
                                  name:
                                    type: string
                                type: object
                              type: object
                            toolConfigRef:
                              properties:
                                name:
                                  type: string
                              type: object
                            workload:
                              type: string
                          type: object
                        type: array
                    type: object
                  audit:
                    properties:
                      enabled:
                        type: boolean
                      eventTypes:
                        items:
                          type: string
                        type: array
                      excludeEventTypes:
                        items:
                          type: string
                        type: array
                      logFile:
                        type: string
                      maxDataSize:
                        type: integer
                      maxDelegationDepth:
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  backends:
                    items:
                      properties:
                        caBundlePath:
                          type: string
                        metadata:
                          additionalProperties:
                            type: string
                          type: object
                        name:
                          type: string
                        transport:
                          type: string
                        type:
                          type: string
                        url:
                          type: string
                      type: object
                    type: array
                  codeMode:
                    properties:
                      enabled:
                        type: boolean
                      parallelMaxConcurrency:
                        type: integer
                      stepLimit:
                        type: integer
                      toolCallTimeout:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  compositeToolRefs:
                    items:
                      properties:
                        name:
                          type: string
                      type: object
                    type: array
                  compositeTools:
                    items:
                      properties:
                        annotations:
                          properties:
                            destructiveHint:
                              type: boolean
                            idempotentHint:
                              type: boolean
                            openWorldHint:
                              type: boolean
                            readOnlyHint:
                              type: boolean
                            title:
                              type: string
                          type: object
                        description:
                          type: string
                        name:
                          type: string
                        output:
                          properties:
                            properties:
                              additionalProperties:
                                properties:
                                  default:
                                    x-kubernetes-preserve-unknown-fields: true
                                  description:
                                    type: string
                                  properties:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: object
                            required:
                              items:
                                type: string
                              type: array
                          type: object
                        parameters:
                          x-kubernetes-preserve-unknown-fields: true
                        steps:
                          items:
                            properties:
                              arguments:
                                x-kubernetes-preserve-unknown-fields: true
                              collection:
                                type: string
                              condition:
                                type: string
                              defaultResults:
                                x-kubernetes-preserve-unknown-fields: true
                              dependsOn:
                                items:
                                  type: string
                                type: array
                              id:
                                type: string
                              itemVar:
                                type: string
                              maxIterations:
                                type: integer
                              maxParallel:
                                type: integer
                              message:
                                type: string
                              onCancel:
                                properties:
                                  action:
                                    type: string
                                type: object
                              onDecline:
                                properties:
                                  action:
                                    type: string
                                type: object
                              onError:
                                properties:
                                  action:
                                    type: string
                                  retryCount:
                                    type: integer
                                  retryDelay:
                                    type: string
                                type: object
                              schema:
                                x-kubernetes-preserve-unknown-fields: true
                              step:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              timeout:
                                type: string
                              tool:
                                type: string
                              type:
                                type: string
                            type: object
                          type: array
                        timeout:
                          type: string
                      type: object
                    type: array
                  groupRef:
                    type: string
                  incomingAuth:
                    properties:
                      authz:
                        properties:
                          entitiesJson:
                            type: string
                          groupClaimName:
                            type: string
                          groupEntityType:
                            type: string
                          policies:
                            items:
                              type: string
                            type: array
                          primaryUpstreamProvider:
                            type: string
                          roleClaimName:
                            type: string
                          type:
                            type: string
                        type: object
                      oidc:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type:
                        type: string
                    type: object
                  metadata:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    type: string
                  operational:
                    properties:
                      failureHandling:
                        properties:
                          circuitBreaker:
                            properties:
                              enabled:
                                type: boolean
                              failureThreshold:
                                type: integer
                              timeout:
                                type: string
                            type: object
                          healthCheckInterval:
                            type: string
                          healthCheckTimeout:
                            type: string
                          partialFailureMode:
                            type: string
                          statusReportingInterval:
                            type: string
                          unhealthyThreshold:
                            type: integer
                        type: object
                      logLevel:
                        type: string
                      timeouts:
                        properties:
                          default:
                            type: string
                          perWorkload:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                    type: object
                  optimizer:
                    properties:
                      embeddingHeaders:
                        additionalProperties:
                          type: string
                        type: object
                      embeddingModel:
                        type: string
                      embeddingProvider:
                        type: string
                      embeddingService:
                        type: string
                      embeddingServiceTimeout:
                        type: string
                      hybridSearchSemanticRatio:
                        type: string
                      maxToolsToReturn:
                        type: integer
                      semanticDistanceThreshold:
                        type: string
                    type: object
                  outgoingAuth:
                    properties:
                      source:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  passthroughHeaders:
                    items:
                      type: string
                    type: array
                  rateLimiting:
                    properties:
                      perUser:
                        properties:
                          maxTokens:
                            type: integer
                          refillPeriod:
                            type: string
                        type: object
                      shared:
                        properties:
                          maxTokens:
                            type: integer
                          refillPeriod:
                            type: string
                        type: object
                      tools:
                        items:
                          properties:
                            name:
                              type: string
                            perUser:
                              properties:
                                maxTokens:
                                  type: integer
                                refillPeriod:
                                  type: string
                              type: object
                            shared:
                              properties:
                                maxTokens:
                                  type: integer
                                refillPeriod:
                                  type: string
                              type: object
                          type: object
                        type: array
                    type: object
                  sessionStorage:
                    properties:
                      address:
                        type: string
                      db:
                        type: integer
                      keyPrefix:
                        type: string
                      provider:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  telemetry:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              embeddingServerRef:
                properties:
                  name:
                    type: string
                type: object
              groupRef:
                properties:
                  name:
                    type: string
                type: object
              incomingAuth:
                properties:
                  authzConfig:
                    properties:
                      configMap:
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                        type: object
                      groupClaimName:
                        type: string
                      groupEntityType:
                        type: string
                      inline:
                        properties:
                          entitiesJson:
                            type: string
                          policies:
                            items:
                              type: string
                            type: array
                          primaryUpstreamProvider:
                            type: string
                        type: object
                      roleClaimName:
                        type: string
                      type:
                        type: string
                    type: object
                  authzConfigRef:
                    properties:
                      name:
                        type: string
                    type: object
                  oidcConfigRef:
                    properties:
                      audience:
                        type: string
                      name:
                        type: string
                      resourceUrl:
                        type: string
                      scopes:
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              outgoingAuth:
                properties:
                  backends:
                    additionalProperties:
                      properties:
                        externalAuthConfigRef:
                          properties:
                            name:
                              type: string
                          type: object
                        type:
                          type: string
                      type: object
                    type: object
                  default:
                    properties:
                      externalAuthConfigRef:
                        properties:
                          name:
                            type: string
                        type: object
                      type:
                        type: string
                    type: object
                  source:
                    type: string
                type: object
              passthroughHeaders:
                items:
                  type: string
                type: array
              podTemplateSpec:
                x-kubernetes-preserve-unknown-fields: true
              replicas:
                type: integer
              serviceAccount:
                type: string
              serviceType:
                type: string
              sessionAffinity:
                type: string
              sessionStorage:
                properties:
                  address:
                    type: string
                  db:
                    type: integer
                  keyPrefix:
                    type: string
                  provider:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              telemetryConfigRef:
                properties:
                  name:
                    type: string
                  serviceName:
                    type: string
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              message:
                type: string
              observedGeneration:
                format: int64
                type: integer
              phase:
                type: string
              url:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
