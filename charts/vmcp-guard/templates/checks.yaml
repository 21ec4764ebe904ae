{{- /* Refuses values that pass the schema one by one, but not together. Renders nothing. */ -}}
{{- $certificates := .Values.certificates }}
{{- if and .Values.secretNamespaces (not .Values.clientAuth.caBundle) (not (include "vmcp-guard.restrictsAddresses" .)) }}
{{- fail "secretNamespaces lets the webhook read Secrets, so first restrict who can call it: set clientAuth.caBundle, or networkPolicy.apiServerCIDRs or apiServerFrom (which need networkPolicy.enabled, and do nothing under hostNetwork)" }}
{{- end }}
{{- if and .Values.clientAuth.names (not .Values.clientAuth.caBundle) }}
{{- fail "clientAuth.names needs clientAuth.caBundle" }}
{{- end }}
{{- if and .Values.hostNetwork (eq (int .Values.ports.webhook) 10250) }}
{{- fail "under hostNetwork the kubelet has port 10250: set ports.webhook to a free one" }}
{{- end }}
{{- if ne 3 (list (int .Values.ports.webhook) (int .Values.ports.metrics) (int .Values.ports.health) | uniq | len) }}
{{- fail "ports.webhook, ports.metrics and ports.health must differ" }}
{{- end }}
{{- if gt (include "vmcp-guard.timeoutSeconds" . | int) 30 }}
{{- fail "deadline can be at most 28s, because the API server waits at most 30s for a webhook" }}
{{- end }}
{{- if eq $certificates.mode "secret" }}
{{- if not $certificates.secret.name }}
{{- fail "certificates.mode=secret needs certificates.secret.name" }}
{{- end }}
{{- if and .Values.webhook.enabled (not $certificates.secret.caBundle) (not .Values.webhook.annotations) }}
{{- fail "certificates.mode=secret needs certificates.secret.caBundle, or webhook.annotations that have a CA injected" }}
{{- end }}
{{- else if or $certificates.secret.name $certificates.secret.caBundle }}
{{- fail "certificates.secret needs certificates.mode=secret" }}
{{- end }}
{{- if and $certificates.certManager.issuerRef (ne $certificates.mode "cert-manager") }}
{{- fail "certificates.certManager.issuerRef needs certificates.mode=cert-manager" }}
{{- end }}
