{{- /* What every webhook shares. Takes the root, and namespaces to leave out. */ -}}
{{- define "vmcp-guard.hook" -}}
{{- $ := .root -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
timeoutSeconds: {{ include "vmcp-guard.timeoutSeconds" $ }}
clientConfig:
  service:
    name: {{ include "vmcp-guard.fullname" $ }}
    namespace: {{ $.Release.Namespace | quote }}
    path: /validate
    port: {{ $.Values.ports.service }}
  {{- with $.Values.certificates.secret.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
{{- $except := concat $.Values.webhook.excludeNamespaces (default list .except) | uniq }}
{{- if or $except .only }}
namespaceSelector:
  matchExpressions:
    {{- with $except }}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
    {{- end }}
    {{- with .only }}
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
{{- end }}
{{- end }}

{{- define "vmcp-guard.toolhiveRule" -}}
apiGroups: [toolhive.stacklok.dev]
apiVersions: [v1beta1, v1alpha1]
scope: Namespaced
{{- end }}

{{- define "vmcp-guard.deniableResources" -}}
[virtualmcpservers, virtualmcpcompositetooldefinitions, mcptoolconfigs, mcpauthzconfigs]
{{- end }}

{{- define "vmcp-guard.changes" -}}
rules:
  - {{ include "vmcp-guard.toolhiveRule" . | indent 4 | trim }}
    operations: [CREATE, UPDATE]
    resources: {{ include "vmcp-guard.deniableResources" . }}
matchConditions:
  - name: spec-changed-or-visibility-newly-pruned
    expression: |-
      {{ include "vmcp-guard.cel.specChanged" . }} ||
      {{- include "vmcp-guard.cel.newlyPruned" . | nindent 6 }}
  - name: not-a-round-trip
    expression: |-
      !{{ include "vmcp-guard.cel.roundTrip" . | indent 6 | trim }}
{{- end }}

{{- if .Values.webhook.enabled }}
{{- /* Without this, AKS rewrites each namespaceSelector, and Helm 4 then fails on the conflict. */}}
{{- $annotations := mergeOverwrite (dict "admissions.enforcer/disabled" "true") .Values.webhook.annotations }}
{{- if eq .Values.certificates.mode "cert-manager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace (include "vmcp-guard.fullname" .)) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "vmcp-guard.fullname" . }}
  labels:
    {{- include "vmcp-guard.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
webhooks:
  # Changes that can be denied. Only this webhook can fail closed.
  - name: validate.vmcp-guard.dev
    failurePolicy: {{ ternary "Ignore" .Values.webhook.failurePolicy .Values.warnOnly }}
    {{- include "vmcp-guard.hook" (dict "root" . "except" .Values.warnOnlyNamespaces) | nindent 4 }}
    {{- include "vmcp-guard.changes" . | nindent 4 }}
  {{- with .Values.warnOnlyNamespaces }}
  # The same changes, where they cannot.
  - name: warn-only.vmcp-guard.dev
    failurePolicy: Ignore
    {{- include "vmcp-guard.hook" (dict "root" $ "only" .) | nindent 4 }}
    {{- include "vmcp-guard.changes" $ | nindent 4 }}
  {{- end }}
  # A controller's write of a finalizer, which can change a spec by the way. An
  # outage must not hold it up. Otherwise it is judged like any other change.
  - name: finalizers.vmcp-guard.dev
    failurePolicy: Ignore
    {{- include "vmcp-guard.hook" (dict "root" .) | nindent 4 }}
    rules:
      - {{ include "vmcp-guard.toolhiveRule" . | indent 8 | trim }}
        operations: [UPDATE]
        resources: {{ include "vmcp-guard.deniableResources" . }}
    matchConditions:
      - name: round-trip
        expression: |-
          {{- include "vmcp-guard.cel.roundTrip" . | nindent 10 }}
  # Updates that leave the spec alone. One may hide a misspelling that only the webhook would
  # recognise, or add a label that a guardrail selects, but most are harmless, so an outage admits them.
  - name: annotations.vmcp-guard.dev
    failurePolicy: Ignore
    {{- include "vmcp-guard.hook" (dict "root" .) | nindent 4 }}
    rules:
      - {{ include "vmcp-guard.toolhiveRule" . | indent 8 | trim }}
        operations: [UPDATE]
        resources: {{ include "vmcp-guard.deniableResources" . }}
    matchConditions:
      - name: spec-unchanged
        expression: |-
          !({{ include "vmcp-guard.cel.specChanged" . }})
      - name: visibility-not-newly-pruned
        expression: |-
          !{{ include "vmcp-guard.cel.newlyPruned" . | indent 10 | trim }}
      - name: waiver-set-or-labels-or-last-applied-changed
        expression: |-
          {{- include "vmcp-guard.cel.waiverSet" . | nindent 10 }} ||
          {{- include "vmcp-guard.cel.vmcpRelabelled" . | nindent 10 }} ||
          {{- include "vmcp-guard.cel.vmcpReapplied" . | nindent 10 }}
  # Backends and deletions, which are never denied. The webhook remembers a deleted
  # vMCP for a moment, so that it can judge a forced replace as an update.
  - name: impact.vmcp-guard.dev
    failurePolicy: Ignore
    {{- include "vmcp-guard.hook" (dict "root" .) | nindent 4 }}
    rules:
      - {{ include "vmcp-guard.toolhiveRule" . | indent 8 | trim }}
        operations: [CREATE, UPDATE, DELETE]
        resources: [mcpservers, mcpremoteproxies, mcpserverentries]
      - {{ include "vmcp-guard.toolhiveRule" . | indent 8 | trim }}
        operations: [DELETE]
        resources: [mcpgroups, virtualmcpservers, virtualmcpcompositetooldefinitions, mcptoolconfigs, mcpauthzconfigs]
    matchConditions:
      - name: spec-or-declared-tools-changed
        expression: |-
          {{ include "vmcp-guard.cel.specChanged" . }} ||
          {{ include "vmcp-guard.cel.annotationChanged" "toolhive.stacklok.dev/tool-definitions" }} ||
          {{- include "vmcp-guard.cel.waiverSet" . | nindent 10 }}
{{- end }}
