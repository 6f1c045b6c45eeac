# Each alert, once quiet and once firing. Samples are a minute apart.
rule_files: [alerts.yaml]
tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - {series: 'up{job="tiergate",instance="a"}', values: 0x20}
      - {series: 'up{job="tiergate",instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: TiergateDown, eval_time: 9m}
      - alertname: TiergateDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No gateway answers, so no agent can take a step.

  - name: a restart is no alert
    interval: 1m
    input_series:
      - {series: 'up{job="tiergate",instance="a"}', values: 1 0 0 1x6 0x10}
    alert_rule_test:
      - {alertname: TiergateReplicaDown, eval_time: 8m}
      - alertname: TiergateReplicaDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: tiergate, instance: a}
            exp_annotations:
              summary: a does not answer.

  - name: one missed read is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_store_up{instance="a"}', values: 1 0 1x7 0x10}
    alert_rule_test:
      - {alertname: TiergateStoreDown, eval_time: 1m}
      - alertname: TiergateStoreDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot read the store, and denies every call.

  - name: a blip and ordinary denials are no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_rule_matches_total{rule="system.policy"}', values: 0 1x8 2+5x10}
      - {series: 'tiergate_rule_matches_total{rule="system.unreadable"}', values: 0+9x20}
      - {series: 'tiergate_rule_matches_total{rule="scope.protected"}', values: 0+9x20}
    alert_rule_test:
      - {alertname: TiergateFailingClosed, eval_time: 4m}
      - alertname: TiergateFailingClosed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, rule: system.policy}
            exp_annotations:
              summary: Calls are being denied under system.policy. /readyz says why.

  - name: a backlog that clears is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_backlog_records{instance="a"}', values: 0 4 0x7 9x10}
    alert_rule_test:
      - {alertname: TiergateRecordsWaiting, eval_time: 1m}
      - alertname: TiergateRecordsWaiting
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a holds records in memory only. Mend the store, and do not restart it.

  - name: a job that recovers is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_job_failing{instance="a",name="signing"}', values: 1 1 0x7 1x10}
    alert_rule_test:
      - {alertname: TiergateJobFailing, eval_time: 6m}
      - alertname: TiergateJobFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, name: signing}
            exp_annotations:
              summary: The job signing keeps failing on a. /readyz says why.

  - name: a head that trails, on one replica of two, is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_audit_records{instance="a"}', values: 100+100x40}
      - {series: 'tiergate_audit_signed_records{instance="a"}', values: 0+100x20 2000x20}
      - {series: 'tiergate_audit_signed_records{instance="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: TiergateLogUnsigned, eval_time: 20m}
      - alertname: TiergateLogUnsigned
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Records over ten minutes old are under no signed head.

  - name: a short absence is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_audit_failing_witnesses', values: 1x20}
    alert_rule_test:
      - {alertname: TiergateWitnessFailing, eval_time: 10m}
      - alertname: TiergateWitnessFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A witness is not taking signed heads. The gateway's log names it.

  - name: a typo that is soon mended is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_reload_refused{instance="a"}', values: 1 1 0x7 1x10}
    alert_rule_test:
      - {alertname: TiergateReloadRefused, eval_time: 6m}
      - alertname: TiergateReloadRefused
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a refused a change to its files, and keeps the old rules. /readyz says why.

  - name: a rate limit at work is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_requests_turned_away_total{lane="calls",reason="rate"}', values: 0+9x20}
      - {series: 'tiergate_requests_turned_away_total{lane="calls",reason="bytes"}', values: 0x9 1+1x10}
    alert_rule_test:
      - {alertname: TiergateShedding, eval_time: 9m}
      - alertname: TiergateShedding
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, lane: calls}
            exp_annotations:
              summary: The lane calls is full. Look for a slow store or backend, or add workers.

  - name: quick decisions are no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_decision_duration_seconds_bucket{le="1.0"}', values: 0+100x15 1590+90x20}
      - {series: 'tiergate_decision_duration_seconds_bucket{le="5.0"}', values: 0+100x36}
      - {series: 'tiergate_decision_duration_seconds_bucket{le="+Inf"}', values: 0+100x36}
    alert_rule_test:
      - {alertname: TiergateSlowDecisions, eval_time: 15m}
      - alertname: TiergateSlowDecisions
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One step in a hundred takes over a second to decide.

  - name: one failure in ten is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_forwards_total{backend="runner",outcome="done"}', values: 0+9x36}
      - {series: 'tiergate_forwards_total{backend="runner",outcome="unknown"}', values: 0+1x15 24+9x20}
    alert_rule_test:
      - {alertname: TiergateBackendFailing, eval_time: 15m}
      - alertname: TiergateBackendFailing
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, backend: runner}
            exp_annotations:
              summary: Over a fifth of what is sent to runner gets no reply.

  - name: one retry is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_deliveries_total{outcome="retried"}', values: 0 1x18 2+1x20}
    alert_rule_test:
      - {alertname: TiergateDeliveriesFailing, eval_time: 16m}
      - alertname: TiergateDeliveriesFailing
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A task, a stop or an alert is not reaching its receiver. The gateway's log names it.

  - name: a restart is no error
    interval: 1m
    input_series:
      - {series: 'tiergate_internal_errors_total', values: 3x4 0x9 1x5}
    alert_rule_test:
      - {alertname: TiergateInternalErrors, eval_time: 10m}
      - alertname: TiergateInternalErrors
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A request ended in an unexpected error. The gateway's log has the traceback.

  - name: replicas' ages are not added up
    interval: 1m
    input_series:
      - {series: 'tiergate_approvals_oldest_age_seconds{instance="a"}', values: 0+60x40}
      - {series: 'tiergate_approvals_oldest_age_seconds{instance="b"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: TiergateApprovalWaiting, eval_time: 30m}
      - alertname: TiergateApprovalWaiting
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An approval has waited for over half an hour.

  - name: cases in time are no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_cases_overdue', values: 0 0 1}
    alert_rule_test:
      - {alertname: TiergateCasesOverdue, eval_time: 1m}
      - alertname: TiergateCasesOverdue
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A refusal or a stop has waited for review for longer than cases.due.

  - name: a switch that is off is no alert
    interval: 1m
    input_series:
      - {series: 'tiergate_halts_active', values: 0 0 1}
    alert_rule_test:
      - {alertname: TiergateKillSwitchOn, eval_time: 1m}
      - alertname: TiergateKillSwitchOn
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The kill switch is on for one agent or for all.
