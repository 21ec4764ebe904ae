{{- /*
`helm test` sends a dry run that must be denied, and a dry run needs the right to
create. Only the pod is a hook, because --logs prints its log once for every hook.
*/ -}}
{{- define "vmcp-guard.probeMetadata" -}}
{{- $ := first . -}}
name: {{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- merge (dict "app.kubernetes.io/component" "test") (include "vmcp-guard.labels" $ | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.webhook.enabled }}
{{- $name := printf "%s-probe" (include "vmcp-guard.fullname" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . $name) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . $name) | nindent 2 }}
rules:
  - apiGroups: [toolhive.stacklok.dev]
    resources: [virtualmcpcompositetooldefinitions]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . (printf "%s-test" (include "vmcp-guard.fullname" .))) | nindent 2 }}
    # A mesh's sidecar would keep the pod from finishing.
    sidecar.istio.io/inject: "false"
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
    linkerd.io/inject: disabled
spec:
  serviceAccountName: {{ $name }}
  restartPolicy: Never
  {{- include "vmcp-guard.pod" . | nindent 2 }}
  containers:
    - name: probe
      {{- include "vmcp-guard.container" . | nindent 6 }}
      args:
        - probe
        - --namespace={{ .Release.Namespace }}
        {{- if or .Values.warnOnly (has .Release.Namespace .Values.warnOnlyNamespaces) (eq (toString (get .Values.rules "invalid-config")) "warn") }}
        - --expect-warning
        {{- end }}
{{- end }}
