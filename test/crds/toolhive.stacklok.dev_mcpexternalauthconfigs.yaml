---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpexternalauthconfigs.toolhive.stacklok.dev
spec:
  group: toolhive.stacklok.dev
  names:
    kind: MCPExternalAuthConfig
    listKind: MCPExternalAuthConfigList
    plural: mcpexternalauthconfigs
    singular: mcpexternalauthconfig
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
              headerInjection:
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
              tokenExchange:
                properties:
                  clientSecretRef:
                    properties:
                      key:
                        type: string
                      name:
                        type: string
                    type: object
                  providerName:
                    type: string
                  subjectProviderName:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                type: string
              upstreamInject:
                properties:
                  clientSecretRef:
                    properties:
                      key:
                        type: string
                      name:
                        type: string
                    type: object
                  providerName:
                    type: string
                  subjectProviderName:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              xaa:
                properties:
                  clientSecretRef:
                    properties:
                      key:
                        type: string
                      name:
                        type: string
                    type: object
                  providerName:
                    type: string
                  subjectProviderName:
                    type: string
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
