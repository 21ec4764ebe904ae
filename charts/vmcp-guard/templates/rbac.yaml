{{- /* A role, and its binding to the webhook. With no namespace, a cluster role. */ -}}
{{- define "vmcp-guard.grant" -}}
{{- $account := include "vmcp-guard.fullname" .root }}
{{- $name := printf "%s%s" $account .suffix }}
{{- $role := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- range $kind := list $role (printf "%sBinding" $role) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "vmcp-guard.labels" $.root | nindent 4 }}
{{- if eq $kind $role }}
rules:
  {{- include $.rules $.root | trim | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.root.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "vmcp-guard.rules.cluster" }}
{{- $resources := list
  "embeddingservers" "mcpauthzconfigs" "mcpexternalauthconfigs" "mcpgroups" "mcpoidcconfigs"
  "mcpremoteproxies" "mcpserverentries" "mcpservers" "mcptelemetryconfigs" "mcptoolconfigs"
  "virtualmcpcompositetooldefinitions" "virtualmcpservers" }}
- apiGroups: [toolhive.stacklok.dev]
  resources:
    {{- toYaml $resources | nindent 4 }}
  verbs: [get, list, watch]
# Which of those kinds are installed, and which fields they keep.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    {{- range $resources }}
    - {{ . }}.toolhive.stacklok.dev
    {{- end }}
  verbs: [list, watch]
# Whether a backend is mid-rollout.
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [get, list, watch]
# Whether a caller's address may be a pod's.
- apiGroups: [""]
  resources: [pods, nodes]
  verbs: [list, watch]
# Whether a URL is a Service of its own namespace, and a backend's CA bundle.
- apiGroups: [""]
  resources: [services, configmaps]
  verbs: [get]
# A definition's status. Even with the audit off, an Invalid that the first release wrote is removed.
- apiGroups: [toolhive.stacklok.dev]
  resources: [virtualmcpcompositetooldefinitions/status]
  verbs: [patch]
{{- if include "vmcp-guard.audits" . }}
# Whether a namespace is being deleted, and so takes no Events.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
# What the audit writes.
- apiGroups: [toolhive.stacklok.dev]
  resources: [virtualmcpservers/status]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}
{{- if eq .Values.certificates.mode "self-managed" }}
# Its own caBundle.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [{{ include "vmcp-guard.fullname" . }}]
  verbs: [list, watch, patch]
{{- end }}
{{- end }}

{{- define "vmcp-guard.rules.ca" }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "vmcp-guard.fullname" . }}-ca]
  verbs: [get, list, watch, update]
{{- end }}

{{- define "vmcp-guard.rules.callers" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "vmcp-guard.fullname" . }}-callers]
  verbs: [list, watch, patch]
{{- end }}

{{- define "vmcp-guard.rules.election" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [vmcp-guard]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{- define "vmcp-guard.rules.apiServer" }}
# The API server's addresses, which the webhook refuses to dial for a backend.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubernetes]
  verbs: [get]
{{- end }}

{{- define "vmcp-guard.rules.secrets" }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "vmcp-guard.metadata" (list . "") | nindent 2 }}
{{- include "vmcp-guard.grant" (dict "root" . "suffix" "" "rules" "vmcp-guard.rules.cluster") }}
{{- include "vmcp-guard.grant" (dict "root" . "suffix" "-api-server" "namespace" "default" "rules" "vmcp-guard.rules.apiServer") }}
{{- include "vmcp-guard.grant" (dict "root" . "suffix" "-callers" "namespace" .Release.Namespace "rules" "vmcp-guard.rules.callers") }}
{{- if eq .Values.certificates.mode "self-managed" }}
{{- include "vmcp-guard.grant" (dict "root" . "suffix" "-ca" "namespace" .Release.Namespace "rules" "vmcp-guard.rules.ca") }}
{{- end }}
{{- if include "vmcp-guard.audits" . }}
{{- include "vmcp-guard.grant" (dict "root" . "suffix" "-election" "namespace" .Release.Namespace "rules" "vmcp-guard.rules.election") }}
{{- end }}
{{- range .Values.secretNamespaces }}
{{- include "vmcp-guard.grant" (dict "root" $ "suffix" "-secrets" "namespace" . "rules" "vmcp-guard.rules.secrets") }}
{{- end }}
