{{/* The name of most objects, short enough to take a suffix. */}}
{{- define "vmcp-guard.fullname" -}}
{{- /* A parent chart's alias replaces the chart's name, and need not suit an object. */ -}}
{{- $chart := .Chart.Name | lower | replace "_" "-" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name $chart) (contains $chart .Release.Name) -}}
{{- default $name .Values.fullnameOverride | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "vmcp-guard.selector" -}}
app.kubernetes.io/name: vmcp-guard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: webhook
{{- end }}

{{- define "vmcp-guard.labels" -}}
{{ include "vmcp-guard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of a namespaced object. Takes (list $ suffix). */}}
{{- define "vmcp-guard.metadata" -}}
{{- $ := first . -}}
name: {{ include "vmcp-guard.fullname" $ }}{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "vmcp-guard.labels" $ | nindent 2 }}
{{- end }}

{{- define "vmcp-guard.dnsName" -}}
{{ include "vmcp-guard.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* Not empty if the audit is on. */}}
{{- define "vmcp-guard.audits" -}}
{{- regexFind "[1-9]" (toString .Values.auditInterval) -}}
{{- end }}

{{/* A rule's level. YAML reads an unquoted off as false. */}}
{{- define "vmcp-guard.level" -}}
{{- default "off" . -}}
{{- end }}

{{/* The NetworkPolicy peers that may call the webhook, as YAML. Empty if anyone may. */}}
{{- define "vmcp-guard.apiServerPeers" -}}
{{- $peers := list }}
{{- range .Values.networkPolicy.apiServerCIDRs }}
{{- $peers = append $peers (dict "ipBlock" (dict "cidr" .)) }}
{{- end }}
{{- with concat $peers (default list .Values.networkPolicy.apiServerFrom) }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Not empty if the NetworkPolicy lets only the API server call the webhook. */}}
{{- define "vmcp-guard.restrictsAddresses" -}}
{{- if and .Values.networkPolicy.enabled (include "vmcp-guard.apiServerPeers" .) (not .Values.hostNetwork) -}}true{{- end -}}
{{- end }}

{{/* The API server waits two seconds longer than the deadline, rounded up. */}}
{{- define "vmcp-guard.timeoutSeconds" -}}
{{- $seconds := divf (regexFind "[0-9]+" .Values.deadline) (ternary 1000 1 (hasSuffix "ms" .Values.deadline)) -}}
{{- add (ceil $seconds) 2 -}}
{{- end }}

{{/* Three quarters of a memory limit: the rest is for bursts, and for what Go's runtime does not count. */}}
{{- define "vmcp-guard.goMemLimit" -}}
{{- $unit := get (dict "M" 1e6 "G" 1e9 "Mi" 1048576 "Gi" 1073741824) (regexFind "[A-Za-z]+" .) -}}
{{- divf (mulf (regexFind "[0-9.]+" .) $unit 0.75) 1048576 | int -}}MiB
{{- end }}

{{/* What the webhook's pods and the test's pod share. */}}
{{- define "vmcp-guard.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "vmcp-guard.container" -}}
{{- $image := printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) -}}
image: {{ list $image .Values.image.digest | compact | join "@" | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
