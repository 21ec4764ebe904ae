{{- /* The replicas write into this the addresses that they have found to be no pod's. */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "vmcp-guard.metadata" (list $ "-callers") | nindent 2 }}
