---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: embeddingservers.toolhive.stacklok.dev
spec:
  group: toolhive.stacklok.dev
  names:
    kind: EmbeddingServer
    listKind: EmbeddingServerList
    plural: embeddingservers
    singular: embeddingserver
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
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              phase:
                type: string
              readyReplicas:
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
