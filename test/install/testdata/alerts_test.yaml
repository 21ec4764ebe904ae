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
      - {series: 'vmcp_guard_audit_server_problem{vmcp_namespace="team", vmcp="mended", cause="fault"}', values: 1x60 stale}
      - {series: 'vmcp_guard_audit_server_problem{vmcp_namespace="team", vmcp="new", cause="unverified"}', values: _x60 1x29}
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
      - {series: 'vmcp_guard_audit_server_problem{namespace="vmcp-guard", vmcp_namespace="team", vmcp="desk", cause="fault"}', values: 1x90}
      - {series: 'vmcp_guard_audit_server_problem{namespace="vmcp-guard", vmcp_namespace="ops", vmcp="oncall", cause="pin"}', values: 1x90}
      - {series: 'vmcp_guard_audit_server_problem{namespace="vmcp-guard", vmcp_namespace="ops", vmcp="remote", cause="unverified"}', values: 1x90}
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
          - {labels: '{alertname="VirtualMCPServerPinChanged"}', value: 1}
          - {labels: '{alertname="VMCPGuardrailUnenforced"}', value: 1}
          - {labels: '{alertname="VirtualMCPServerUnverified"}', value: 1}
    alert_rule_test:
      - alertname: VirtualMCPServerBroken
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, vmcp_namespace: team, vmcp: desk}
            exp_annotations:
              summary: Virtual MCP Server team/desk is broken.
              description: "Its ToolsVerified condition gives the fault. To read it, run: kubectl describe virtualmcpserver -n team desk"
      - alertname: VirtualMCPServerPinChanged
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, vmcp_namespace: ops, vmcp: oncall}
            exp_annotations:
              summary: Virtual MCP Server ops/oncall serves other tools than are pinned.
              description: "Its clients get definitions that nobody has reviewed. To see what changed, run: vmcp-guard pin -n ops --diff --server oncall"
      - alertname: VMCPGuardrailUnenforced
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, guardrail: reads-only}
            exp_annotations:
              summary: "Guardrail reads-only cannot be enforced on Virtual MCP Servers: 3."
              description: They may serve tools that break it. vmcp_guard_audit_server_problem{cause="unverified"} names them, and the ToolsVerified condition of each says why its tools cannot be seen.

  - name: a change of leader is no all-clear, and a deletion is
    interval: 1m
    input_series:
      - {series: 'up{job="vmcp-guard"}', values: 1x40}
      - {series: 'vmcp_guard_audit_server_problem{pod="a", vmcp_namespace="team", vmcp="desk", cause="fault"}', values: 1x14 stale}
      - {series: 'vmcp_guard_audit_server_problem{pod="b", vmcp_namespace="team", vmcp="desk", cause="fault"}', values: _x16 1x9 stale}
    promql_expr_test:
      - expr: count by (vmcp) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{vmcp="desk"}', value: 1}]
      - expr: count by (vmcp) (ALERTS{alertstate="firing"})
        eval_time: 17m
        exp_samples: [{labels: '{vmcp="desk"}', value: 1}]
      - {expr: ALERTS, eval_time: 29m, exp_samples: []}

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
