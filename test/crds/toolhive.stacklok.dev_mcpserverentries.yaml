---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpserverentries.toolhive.stacklok.dev
spec:
  group: toolhive.stacklok.dev
  names:
    kind: MCPServerEntry
    listKind: MCPServerEntryList
    plural: mcpserverentries
    singular: mcpserverentry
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
              allowPrivateEndpoint:
                type: boolean
              args:
                items:
                  type: string
                type: array
              caBundleRef:
                properties:
                  configMapRef:
                    properties:
                      key:
                        type: string
                      name:
                        type: string
                    type: object
                type: object
              env:
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  type: object
                type: array
              externalAuthConfigRef:
                properties:
                  name:
                    type: string
                type: object
              groupRef:
                properties:
                  name:
                    type: string
                type: object
              headerForward:
                properties:
                  addHeadersFromSecret:
                    items:
                      properties:
                        headerName:
                          type: string
                        valueSecretRef:
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                          type: object
                      type: object
                    type: array
                  addPlaintextHeaders:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              image:
                type: string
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
              proxyMode:
                type: string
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
              remoteUrl:
                type: string
              toolConfigRef:
                properties:
                  name:
                    type: string
                type: object
              transport:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              message:
                type: string
              observedGeneration:
                format: int64
                type: integer
              phase:
                type: string
              toolConfigHash:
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
