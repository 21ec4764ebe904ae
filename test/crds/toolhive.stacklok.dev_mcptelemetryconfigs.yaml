---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcptelemetryconfigs.toolhive.stacklok.dev
spec:
  group: toolhive.stacklok.dev
  names:
    kind: MCPTelemetryConfig
    listKind: MCPTelemetryConfigList
    plural: mcptelemetryconfigs
    singular: mcptelemetryconfig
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
              openTelemetry:
                properties:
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
                  enabled:
                    type: boolean
                  endpoint:
                    type: string
                  insecure:
                    type: boolean
                  metrics:
                    properties:
                      enabled:
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tracing:
                    properties:
                      enabled:
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
