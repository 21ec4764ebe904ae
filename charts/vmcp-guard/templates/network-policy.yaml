{{- $policy := .Values.networkPolicy }}
{{- $callers := include "vmcp-guard.apiServerPeers" . }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "vmcp-guard.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "vmcp-guard.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: {{ .Values.ports.webhook }}, protocol: TCP}
      {{- with $callers }}
      from:
        {{- . | nindent 8 }}
      {{- end }}
    - ports:
        - {port: {{ .Values.ports.metrics }}, protocol: TCP}
        {{- if not $callers }}
        # Istio's ambient mode tunnels scrapes through this port. It leads to
        # every other port too, so it is closed once callers are restricted.
        - {port: 15008, protocol: TCP}
        {{- end }}
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # A pod's own node can always probe it, but Istio's ambient mode gives probes these addresses.
    - ports:
        - {port: {{ .Values.ports.health }}, protocol: TCP}
      from:
        - ipBlock: {cidr: 169.254.7.127/32}
        - ipBlock: {cidr: "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128"}
  egress:
    {{- default (list dict) $policy.egress | toYaml | nindent 4 }}
{{- end }}
