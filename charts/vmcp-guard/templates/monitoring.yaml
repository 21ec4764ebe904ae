{{- define "vmcp-guard.monitoringMetadata" -}}
{{- $metadata := include "vmcp-guard.metadata" . | fromYaml }}
{{- $_ := merge $metadata.labels (first .).Values.monitoring.labels }}
{{- toYaml $metadata }}
{{- end }}

{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "vmcp-guard.monitoringMetadata" (list . "") | nindent 2 }}
spec:
  # The alerts select job="vmcp-guard", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "vmcp-guard.selector" . | nindent 6 }}
  endpoints:
    - port: http-metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "vmcp-guard.monitoringMetadata" (list . "") | nindent 2 }}
spec:
  {{- $helmTest := printf "helm test %s --namespace %s" .Release.Name .Release.Namespace }}
  {{- .Files.Get "files/alerts.yaml" | replace "helm test vmcp-guard --namespace vmcp-guard" $helmTest | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
{{- $metadata := include "vmcp-guard.monitoringMetadata" (list . "-dashboard") | fromYaml }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge $metadata (dict "labels" (dict "grafana_dashboard" "1")) | toYaml | nindent 2 }}
data:
  vmcp-guard.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
