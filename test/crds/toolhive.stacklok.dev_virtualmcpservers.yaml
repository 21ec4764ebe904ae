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
                          type:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    type: string
                  operational:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  optimizer:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  outgoingAuth:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  passthroughHeaders:
                    items:
                      type: string
                    type: array
                  rateLimiting:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  sessionStorage:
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
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  authzConfigRef:
                    properties:
                      name:
                        type: string
                    type: object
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
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
