groups:
  - name: vmcp-guard
    rules:
      - alert: VMCPGuardDown
        expr: absent(up{job="vmcp-guard"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No vmcp-guard replica is up.
          description: Unless it fails open, vMCPs cannot be created or changed. Look at its pods.
      - alert: VMCPGuardUnreachable
        expr: |-
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".+\\.vmcp-guard\\.dev", error_type="calling_webhook_error"}[10m])) > 0
          or sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+\\.vmcp-guard\\.dev"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server's calls to vmcp-guard are failing.
          description: "Suspect a firewall, the NetworkPolicy or caBundle. To see the error, run: helm test vmcp-guard --namespace vmcp-guard --logs"
      - alert: VMCPGuardErrors
        expr: sum(rate(vmcp_guard_admissions_total{verdict="error"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: vmcp-guard cannot judge some requests.
          description: Its log gives the cause.
      - alert: VMCPGuardCalledByPod
        expr: sum(increase(vmcp_guard_pod_reviews_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A pod has called vmcp-guard, and was answered without details.
          description: Its log names the pod. If that pod carries the API server's calls, users see only rule ids until you add its namespace to controlPlaneNamespaces.
      - alert: VMCPGuardSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(vmcp_guard_admission_duration_seconds_bucket[10m]))) > 2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A tenth of admissions take over two seconds.
          description: Some backend is probably slow to list its tools. Look at vmcp_guard_listing_duration_seconds.
      - alert: VMCPGuardCertificateExpiring
        expr: min(vmcp_guard_certificate_expiry_timestamp_seconds) - time() < 24 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: vmcp-guard's serving certificate expires within a day.
          description: It should have been renewed by now. Look at the webhook's log, or at whatever issues it.
      - alert: VMCPGuardrailUnenforced
        expr: max by (guardrail) (vmcp_guard_audit_unenforced_guardrails) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Guardrail {{ $labels.guardrail }} cannot be enforced on Virtual MCP Servers: {{ $value }}."
          description: They may serve tools that break it. vmcp_guard_audit_server_problem{cause="unverified"} names them, and the ToolsVerified condition of each says why its tools cannot be seen.
      # Only the leader has these series. The two minutes keep an alert firing while another takes over.
      - alert: VirtualMCPServerBroken
        expr: max by (vmcp_namespace, vmcp) (max_over_time(vmcp_guard_audit_server_problem{cause="fault"}[2m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Virtual MCP Server {{ $labels.vmcp_namespace }}/{{ $labels.vmcp }} is broken."
          description: "Its ToolsVerified condition gives the fault. To read it, run: kubectl describe virtualmcpserver -n {{ $labels.vmcp_namespace }} {{ $labels.vmcp }}"
      - alert: VirtualMCPServerPinChanged
        expr: max by (vmcp_namespace, vmcp) (max_over_time(vmcp_guard_audit_server_problem{cause="pin"}[2m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Virtual MCP Server {{ $labels.vmcp_namespace }}/{{ $labels.vmcp }} serves other tools than are pinned."
          description: "Its clients get definitions that nobody has reviewed. To see what changed, run: vmcp-guard pin -n {{ $labels.vmcp_namespace }} --diff --server {{ $labels.vmcp }}"
      - alert: VirtualMCPServerUnverified
        expr: max by (vmcp_namespace, vmcp) (max_over_time(vmcp_guard_audit_server_problem{cause="unverified"}[2m]))
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Virtual MCP Server {{ $labels.vmcp_namespace }}/{{ $labels.vmcp }} cannot be verified."
          description: "Its ToolsVerified condition says why. To read it, run: kubectl describe virtualmcpserver -n {{ $labels.vmcp_namespace }} {{ $labels.vmcp }}"
