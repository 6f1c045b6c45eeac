# For a scrape job named `tiergate`. Every replica reports what it reads from the store, so those series take `max`.
# Tested by: promtool test rules deploy/prometheus/alerts_test.yaml
groups:
  - name: tiergate
    rules:
      - alert: TiergateDown
        expr: absent(up{job="tiergate"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No gateway answers, so no agent can take a step.

      - alert: TiergateReplicaDown
        expr: up{job="tiergate"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: TiergateStoreDown
        expr: tiergate_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the store, and denies every call."

      - alert: TiergateFailingClosed
        # system.unreadable is a model's fault, and not the gateway's.
        expr: sum by (rule) (rate(tiergate_rule_matches_total{rule=~"system.(store|policy|classifier)"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Calls are being denied under {{ $labels.rule }}. /readyz says why."

      - alert: TiergateRecordsWaiting
        expr: tiergate_backlog_records > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds records in memory only. Mend the store, and do not restart it."

      - alert: TiergateJobFailing
        expr: tiergate_job_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The job {{ $labels.name }} keeps failing on {{ $labels.instance }}. /readyz says why."

      - alert: TiergateLogUnsigned
        # A busy log is always a little ahead of its head, so this compares with an older size.
        expr: max(tiergate_audit_signed_records) < max(tiergate_audit_records offset 10m)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Records over ten minutes old are under no signed head.

      - alert: TiergateWitnessFailing
        expr: max(tiergate_audit_failing_witnesses) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A witness is not taking signed heads. The gateway's log names it.

      - alert: TiergateReloadRefused
        expr: tiergate_reload_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused a change to its files, and keeps the old rules. /readyz says why."

      - alert: TiergateShedding
        expr: sum by (lane) (rate(tiergate_requests_turned_away_total{reason=~"requests|bytes"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The lane {{ $labels.lane }} is full. Look for a slow store or backend, or add workers."

      - alert: TiergateSlowDecisions
        expr: histogram_quantile(0.99, sum by (le) (rate(tiergate_decision_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One step in a hundred takes over a second to decide.

      - alert: TiergateBackendFailing
        expr: |
          sum by (backend) (rate(tiergate_forwards_total{outcome!="done"}[5m]))
            / sum by (backend) (rate(tiergate_forwards_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of what is sent to {{ $labels.backend }} gets no reply."

      - alert: TiergateDeliveriesFailing
        expr: sum(increase(tiergate_deliveries_total{outcome="retried"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A task, a stop or an alert is not reaching its receiver. The gateway's log names it.

      - alert: TiergateInternalErrors
        expr: sum(increase(tiergate_internal_errors_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A request ended in an unexpected error. The gateway's log has the traceback.

      - alert: TiergateApprovalWaiting
        expr: max(tiergate_approvals_oldest_age_seconds) > 1800
        labels: {severity: warning}
        annotations:
          summary: An approval has waited for over half an hour.

      - alert: TiergateCasesOverdue
        expr: max(tiergate_cases_overdue) > 0
        labels: {severity: warning}
        annotations:
          summary: A refusal or a stop has waited for review for longer than cases.due.

      - alert: TiergateKillSwitchOn
        expr: max(tiergate_halts_active) > 0
        labels: {severity: info}
        annotations:
          summary: The kill switch is on for one agent or for all.
