apiVersion: toolhive.stacklok.dev/v1beta1
kind: MCPOIDCConfig
metadata:
  name: login
spec:
  type: inline
  inline:
    issuer: https://login.example.com
