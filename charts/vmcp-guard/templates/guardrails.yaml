{{- with .Values.guardrails -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "vmcp-guard.metadata" (list $ "-guardrails") | nindent 2 }}
data:
  {{- /* The value is a file's text, from --set-file, or else a list. */}}
  guardrails.yaml: {{ ternary . (toYaml .) (kindIs "string" .) | toJson }}
{{- end }}
