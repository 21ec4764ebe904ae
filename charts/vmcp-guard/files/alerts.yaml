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
          description: Run helm test for the error. Suspect a firewall, the NetworkPolicy or caBundle.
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
      - alert: VirtualMCPServerBroken
        expr: max(vmcp_guard_audit_servers{status="False"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Virtual MCP Servers that are broken: {{ $value }}."
          description: The ToolsVerified condition of each gives the finding.
      - alert: VMCPGuardrailUnenforced
        expr: max by (guardrail) (vmcp_guard_audit_unenforced_guardrails) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Guardrail {{ $labels.guardrail }} cannot be enforced on Virtual MCP Servers: {{ $value }}."
          description: They may serve tools that break it. The ToolsVerified condition of each says why its tools cannot be seen.
      - alert: VirtualMCPServerUnverified
        expr: max(vmcp_guard_audit_servers{status="Unknown"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Virtual MCP Servers that cannot be verified: {{ $value }}."
          description: The ToolsVerified condition of each says which backend could not be listed.
