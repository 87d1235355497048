# Example Prometheus rules for a scrape job named chasqui. alerts_test.yml tests them.
# Counters are each node's own, so they are summed. Gauges come from the database, so any node's will do.
groups:
  - name: chasqui
    rules:
      - alert: ChasquiDown
        expr: up{job="chasqui"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ChasquiDatabaseDown
        expr: chasqui_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database, so it answers 503."

      - alert: ChasquiDeliveryStalled
        expr: |
          max by (job) (delta(chasqui_backlog_deliveries{environment="live"}[10m])) > 0
          and sum by (job) (increase(chasqui_attempts_total{environment="live"}[10m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The backlog is growing and nothing is attempted. Look for paused endpoints, and at the log.

      # A failing endpoint makes seven attempts an event, so one merchant's outage alone can be half of them.
      - alert: ChasquiAttemptsFailing
        expr: |
          sum by (job) (increase(chasqui_attempts_total{environment="live", result!="succeeded"}[10m]))
            / (sum by (job) (increase(chasqui_attempts_total{environment="live"}[10m])) >= 20) > 0.9
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Nearly all attempts fail. Check the network and DNS, and the errors on the endpoints.

      - alert: ChasquiDeliverySlow
        expr: histogram_quantile(0.5, sum by (job, le) (rate(chasqui_delivery_latency_seconds_bucket{environment="live"}[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most deliveries arrive more than 5 s after their event.

      # The default schedule ends within 35 hours, jitter included.
      - alert: ChasquiBacklogOld
        expr: max by (job) (chasqui_backlog_oldest_age_seconds{environment="live"}) > 36 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An event has waited longer than the whole schedule. Look for a paused endpoint or a failing payment.reconciled.

      # Anyone can send an unsigned request, so those say nothing about the provider.
      - alert: ChasquiInboxRefusing
        expr: sum by (job, cause) (increase(chasqui_inbox_refusals_total{environment="live", cause!~"unsigned|unverifiable"}[15m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A source turns webhooks away: {{ $labels.cause }}. The source shows the last refusal."

      # The server has already waited for --failing-after, so this rule does not wait again.
      - alert: ChasquiSourceFailing
        expr: max by (job, tenant, source) (chasqui_source_failing{environment="live"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Requests to the provider of {{ $labels.source }} (tenant {{ $labels.tenant }}) keep failing. The source's health has the cause."

      # Twice the 15 minutes that an idle Stripe source rests. Raise it if a source's reconcile.every is longer than that.
      - alert: ChasquiReconciliationBehind
        expr: max by (job) (chasqui_reconciliation_age_seconds{environment="live"}) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A source has not caught up for 30 minutes, so a lost webhook would go unnoticed. Look at the sources' health.

      # While the outbox cannot be read its age is unknown, so that has a rule of its own.
      - alert: ChasquiOutboxDown
        expr: max by (job) (chasqui_outbox_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node can read the outbox, so the application's events wait there. The log has the cause.

      - alert: ChasquiOutboxBehind
        expr: max by (job) (chasqui_outbox_oldest_age_seconds{environment="live"}) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A row has waited in the outbox for over a minute. Look at the log.

      - alert: ChasquiOutboxRefusing
        expr: max by (job) (chasqui_outbox_refused_rows{environment="live"}) > 0
        labels: {severity: warning}
        annotations:
          summary: The outbox has rows that did not become events. Their column error has the cause.
