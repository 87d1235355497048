# Example Prometheus rules for a scrape job named chasqui. alerts_test.yml tests them.
# Counters are each node's own, so they are summed. Gauges come from the database, so any node's will do.
# If a target has a label environment of its own, Prometheus renames Chasqui's to exported_environment.
# So each rule selects the live series under both names.
groups:
  - name: chasqui
    rules:
      - alert: ChasquiDown
        expr: up{job="chasqui"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      # Every other rule is silent without series, as when the job is renamed or discovery finds no target.
      - alert: ChasquiNotScraped
        expr: absent(chasqui_database_up{job=~"chasqui"}) unless on () up{job="chasqui"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The job chasqui brings none of Chasqui's metrics, so alerts cannot fire. Check its targets.

      - alert: ChasquiDatabaseDown
        expr: chasqui_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database, so it answers 503."

      # A problem has already lasted for --failing-after, or cannot mend itself, so the rule does not wait again.
      - alert: ChasquiProblems
        expr: |
          max by (job, kind) (
            chasqui_problems{environment="live", exported_environment=""}
            or chasqui_problems{exported_environment="live"}
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "Problems of the kind {{ $labels.kind }}: {{ $value }}. `chasqui status` has each with its remedy."

      - alert: ChasquiDeliverySlow
        expr: |
          histogram_quantile(0.5, sum by (job, le) (
            rate(chasqui_delivery_latency_seconds_bucket{environment="live", exported_environment=""}[10m])
            or rate(chasqui_delivery_latency_seconds_bucket{exported_environment="live"}[10m])
          )) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most deliveries arrive more than 5 s after their event.

      # A catch-up that is slow but does not fail is not in the list of problems.
      # Twice the 15 minutes that an idle Stripe source rests. Raise it if a source's reconcile.every is longer than that.
      - alert: ChasquiReconciliationBehind
        expr: |
          max by (job) (
            chasqui_reconciliation_age_seconds{environment="live", exported_environment=""}
            or chasqui_reconciliation_age_seconds{exported_environment="live"}
          ) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A source has not caught up for 30 minutes, so a lost webhook would go unnoticed. Look at the sources' health.
