---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpoidcconfigs.toolhive.stacklok.dev
spec:
  group: toolhive.stacklok.dev
  names:
    kind: MCPOIDCConfig
    listKind: MCPOIDCConfigList
    plural: mcpoidcconfigs
    singular: mcpoidcconfig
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
              inline:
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
                  insecureAllowHTTP:
                    type: boolean
                  introspectionUrl:
                    type: string
                  issuer:
                    type: string
                  jwksUrl:
                    type: string
                  namespace:
                    type: string
                  serviceAccount:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubernetesServiceAccount:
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
                  insecureAllowHTTP:
                    type: boolean
                  introspectionUrl:
                    type: string
                  issuer:
                    type: string
                  jwksUrl:
                    type: string
                  namespace:
                    type: string
                  serviceAccount:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                type: string
            type: object
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
