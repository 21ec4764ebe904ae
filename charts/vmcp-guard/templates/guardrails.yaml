{{- with .Values.guardrails -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "vmcp-guard.metadata" (list $ "-guardrails") | nindent 2 }}
data:
  guardrails.yaml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
