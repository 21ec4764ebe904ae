{{- /*
`helm test` sends a dry run that must be denied. A dry run needs the right to
create, so that right exists only while the test runs. All four objects share a
name because Helm 3's --logs asks for a pod by the name of every test object.
*/ -}}
{{- define "vmcp-guard.probeMetadata" -}}
{{- $ := first . -}}
name: {{ include "vmcp-guard.fullname" $ }}-test
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- merge (dict "app.kubernetes.io/component" "test") (include "vmcp-guard.labels" $ | fromYaml) | toYaml | nindent 2 }}
  {{- if eq (last .) "pod" }}
  # A mesh's sidecar would keep the pod from finishing.
  sidecar.istio.io/inject: "false"
  {{- end }}
annotations:
  helm.sh/hook: test
  {{- if eq (last .) "pod" }}
  helm.sh/hook-delete-policy: before-hook-creation
  linkerd.io/inject: disabled
  {{- else }}
  helm.sh/hook-weight: "-1"
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
  {{- end }}
{{- end }}

{{- if .Values.webhook.enabled }}
{{- $name := printf "%s-test" (include "vmcp-guard.fullname" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . "access") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . "access") | nindent 2 }}
rules:
  - apiGroups: [toolhive.stacklok.dev]
    resources: [virtualmcpcompositetooldefinitions]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . "access") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "vmcp-guard.probeMetadata" (list . "pod") | nindent 2 }}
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
