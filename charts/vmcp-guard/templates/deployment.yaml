{{- $name := include "vmcp-guard.fullname" . }}
{{- $certificates := .Values.certificates }}
{{- $selfManaged := eq $certificates.mode "self-managed" }}
{{- $clientCA := .Values.clientAuth.caBundle -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "vmcp-guard.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 3
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* A surge pod on the host's network would need a node with its ports free. */}}
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  selector:
    matchLabels:
      {{- include "vmcp-guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "vmcp-guard.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* The API server is in no mesh, and a sidecar would hide each caller's address. */}}
      {{- $port := toString .Values.ports.webhook }}
      {{- $annotations := dict "traffic.sidecar.istio.io/excludeInboundPorts" $port "config.linkerd.io/skip-inbound-ports" $port }}
      {{- $annotations = mergeOverwrite $annotations .Values.podAnnotations }}
      {{- with $clientCA }}
      {{- /* The callers' CA is read once, so a new one must restart the pods. */}}
      {{- $_ := set $annotations "vmcp-guard.dev/client-ca-checksum" (sha256sum .) }}
      {{- end }}
      {{- with .Values.guardrails }}
      {{- /* So are the guardrails. */}}
      {{- $_ := set $annotations "vmcp-guard.dev/guardrails-checksum" (toYaml . | sha256sum) }}
      {{- end }}
      annotations:
        {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "vmcp-guard.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 30 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- $affinity := deepCopy (default dict .Values.affinity) }}
      {{- if not (or .Values.topologySpreadConstraints (hasKey $affinity "podAntiAffinity")) }}
      {{- /* A spread constraint by zone would cancel the one by host name, on nodes that have no zone. */}}
      {{- $replicas := dict "matchLabels" (include "vmcp-guard.selector" . | fromYaml) }}
      {{- $otherZone := dict "weight" 50 "podAffinityTerm" (dict "topologyKey" "topology.kubernetes.io/zone" "labelSelector" $replicas) }}
      {{- $_ := set $affinity "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $otherZone)) }}
      {{- end }}
      {{- with $affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "vmcp-guard.selector" . | nindent 14 }}
        {{- end }}
      containers:
        - name: webhook
          {{- include "vmcp-guard.container" . | nindent 10 }}
          args:
            - --port={{ .Values.ports.webhook }}
            - --health-address=:{{ .Values.ports.health }}
            - --metrics-address=:{{ .Values.ports.metrics }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
            - --deadline={{ .Values.deadline }}
            - --max-age={{ .Values.maxAge }}
            - --audit-interval={{ .Values.auditInterval }}
            {{- if include "vmcp-guard.audits" . }}
            - --leader-elect
            - --leader-election-namespace={{ .Release.Namespace }}
            {{- end }}
            {{- range $id, $level := .Values.rules }}
            - --rule={{ $id }}={{ include "vmcp-guard.level" $level }}
            {{- end }}
            {{- if .Values.guardrails }}
            - --guardrails=/etc/vmcp-guard/guardrails/guardrails.yaml
            {{- end }}
            {{- if .Values.warnOnly }}
            - --warn-only
            {{- end }}
            {{- with .Values.warnOnlyNamespaces }}
            - --warn-only-namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.waiverNamespaces }}
            - --waiver-namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.secretNamespaces }}
            - --secret-namespaces={{ join "," . }}
            {{- end }}
            - {{ printf "--gitops-managers=%s" (join "," .Values.gitopsManagers) | quote }}
            {{- /* After --reuse-values a newer value is absent, and the flag's default applies. */}}
            {{- if hasKey .Values "orderedManagers" }}
            - {{ printf "--ordered-managers=%s" (join "," .Values.orderedManagers) | quote }}
            {{- end }}
            {{- if hasKey .Values "controlPlaneNamespaces" }}
            - --callers-configmap={{ .Release.Namespace }}/{{ include "vmcp-guard.fullname" . }}-callers
            - --control-plane-namespaces={{ join "," .Values.controlPlaneNamespaces }}
            {{- end }}
            {{- with .Values.controlPlaneCIDRs }}
            - {{ printf "--control-plane-cidrs=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.egressProxy }}
            - {{ printf "--egress-proxy=%s" . | quote }}
            {{- end }}
            {{- with .Values.toolhiveVersion }}
            - --toolhive-version={{ . }}
            {{- end }}
            {{- range .Values.allowCIDRs }}
            - --allow-cidr={{ . }}
            {{- end }}
            {{- if $selfManaged }}
            - --ca-secret={{ .Release.Namespace }}/{{ $name }}-ca
            - --webhook-configuration={{ $name }}
            - --dns-name={{ include "vmcp-guard.dnsName" . }}
            - --ca-duration={{ $certificates.caDuration }}
            - --cert-duration={{ $certificates.duration }}
            {{- else }}
            - --cert-dir=/etc/vmcp-guard/tls
            {{- end }}
            {{- if $clientCA }}
            - --client-ca-file=/etc/vmcp-guard/client-ca/ca.crt
            {{- end }}
            {{- range .Values.clientAuth.names }}
            - {{ printf "--client-name=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- $env := .Values.extraEnv }}
          {{- with dig "limits" "memory" "" (default dict .Values.resources) }}
          {{- $env = prepend $env (dict "name" "GOMEMLIMIT" "value" (include "vmcp-guard.goMemLimit" .)) }}
          {{- end }}
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}, protocol: TCP}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}, protocol: TCP}
            - {name: health, containerPort: {{ .Values.ports.health }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
      {{- if or $clientCA .Values.guardrails (not $selfManaged) }}
          volumeMounts:
            {{- if not $selfManaged }}
            - {name: tls, mountPath: /etc/vmcp-guard/tls, readOnly: true}
            {{- end }}
            {{- if $clientCA }}
            - {name: client-ca, mountPath: /etc/vmcp-guard/client-ca, readOnly: true}
            {{- end }}
            {{- if .Values.guardrails }}
            - {name: guardrails, mountPath: /etc/vmcp-guard/guardrails, readOnly: true}
            {{- end }}
      volumes:
        {{- if .Values.guardrails }}
        - name: guardrails
          configMap:
            name: {{ $name }}-guardrails
        {{- end }}
        {{- if not $selfManaged }}
        - name: tls
          secret:
            secretName: {{ default (printf "%s-tls" $name) $certificates.secret.name | quote }}
        {{- end }}
        {{- if $clientCA }}
        - name: client-ca
          configMap:
            name: {{ $name }}-client-ca
        {{- end }}
      {{- end }}
