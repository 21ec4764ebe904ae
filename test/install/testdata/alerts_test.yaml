# Unit tests for promtool. TestAlerts puts the chart's rendered rules beside them.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: all is well, with one replica down and two days of certificate left
    interval: 1m
    input_series:
      - {series: 'up{job="vmcp-guard", pod="a"}', values: 1x90}
      - {series: 'up{job="vmcp-guard", pod="b"}', values: 0x90}
      - {series: 'apiserver_admission_webhook_rejection_count{name="validate.vmcp-guard.dev", error_type="no_error"}', values: 0+9x90}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+9x90}
      - {series: 'vmcp_guard_admissions_total{verdict="denied"}', values: 0+9x90}
      - {series: 'vmcp_guard_admissions_total{verdict="error"}', values: 0x85 1x4}
      - {series: vmcp_guard_pod_reviews_total, values: 0x60 1x29}
      - {series: 'vmcp_guard_admission_duration_seconds_bucket{le="1"}', values: 0+9x90}
      - {series: 'vmcp_guard_admission_duration_seconds_bucket{le="+Inf"}', values: 0+9x90}
      - {series: vmcp_guard_certificate_expiry_timestamp_seconds, values: 172800x90}
      - {series: 'vmcp_guard_audit_servers{status="True"}', values: 3x90}
      - {series: 'vmcp_guard_audit_servers{status="False"}', values: 0x90}
      - {series: 'vmcp_guard_audit_servers{status="Unknown"}', values: 0x60 1x29}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 90m, exp_samples: []}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="vmcp-guard", pod="a"}', values: 0x90}
      - {series: 'apiserver_admission_webhook_rejection_count{name="validate.vmcp-guard.dev", error_type="calling_webhook_error"}', values: 0+1x90}
      - {series: 'vmcp_guard_admissions_total{verdict="error"}', values: 0+1x90}
      - {series: vmcp_guard_pod_reviews_total, values: 0x85 1x4}
      - {series: 'vmcp_guard_admission_duration_seconds_bucket{le="2.5"}', values: 0+1x90}
      - {series: 'vmcp_guard_admission_duration_seconds_bucket{le="5"}', values: 0+9x90}
      - {series: 'vmcp_guard_admission_duration_seconds_bucket{le="+Inf"}', values: 0+9x90}
      - {series: 'vmcp_guard_certificate_expiry_timestamp_seconds{pod="a"}', values: 80000x90}
      - {series: 'vmcp_guard_certificate_expiry_timestamp_seconds{pod="b"}', values: 600000x90}
      - {series: 'vmcp_guard_audit_servers{status="False"}', values: 2x90}
      - {series: 'vmcp_guard_audit_servers{status="Unknown"}', values: 1x90}
      - {series: 'vmcp_guard_audit_unenforced_guardrails{guardrail="reads-only"}', values: 3x90}
      - {series: 'vmcp_guard_audit_unenforced_guardrails{guardrail="budget"}', values: 0x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="VMCPGuardDown"}', value: 1}
          - {labels: '{alertname="VMCPGuardUnreachable"}', value: 1}
          - {labels: '{alertname="VMCPGuardErrors"}', value: 1}
          - {labels: '{alertname="VMCPGuardCalledByPod"}', value: 1}
          - {labels: '{alertname="VMCPGuardSlow"}', value: 1}
          - {labels: '{alertname="VMCPGuardCertificateExpiring"}', value: 1}
          - {labels: '{alertname="VirtualMCPServerBroken"}', value: 1}
          - {labels: '{alertname="VMCPGuardrailUnenforced"}', value: 1}
          - {labels: '{alertname="VirtualMCPServerUnverified"}', value: 1}
    alert_rule_test:
      - alertname: VirtualMCPServerBroken
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Virtual MCP Servers that are broken: 2."
              description: The ToolsVerified condition of each gives the finding.
      - alertname: VMCPGuardrailUnenforced
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, guardrail: reads-only}
            exp_annotations:
              summary: "Guardrail reads-only cannot be enforced on Virtual MCP Servers: 3."
              description: They may serve tools that break it. The ToolsVerified condition of each says why its tools cannot be seen.

  - name: calls that fail open are noticed too
    interval: 1m
    input_series:
      - {series: 'up{job="vmcp-guard"}', values: 1x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="impact.vmcp-guard.dev"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="VMCPGuardUnreachable"}', value: 1}
