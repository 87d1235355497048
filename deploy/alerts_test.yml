# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a few slow deliveries, another job and the test environment wake nobody
    interval: 1m
    input_series:
      - {series: 'up{job="chasqui", instance="a"}', values: 1x60}
      - {series: 'up{job="other", instance="z"}', values: 0x60}
      - {series: 'chasqui_database_up{job="chasqui", instance="a"}', values: 1x60}
      - {series: 'chasqui_delivery_latency_seconds_bucket{job="chasqui", environment="live", le="5"}', values: 0+80x60}
      - {series: 'chasqui_delivery_latency_seconds_bucket{job="chasqui", environment="live", le="40"}', values: 0+100x60}
      - {series: 'chasqui_delivery_latency_seconds_bucket{job="chasqui", environment="live", le="+Inf"}', values: 0+100x60}
      - {series: 'chasqui_problems{job="chasqui", environment="live", kind="hold"}', values: 0x60}
      - {series: 'chasqui_problems{job="chasqui", environment="test", kind="hold"}', values: 1x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 1h, exp_samples: []}

  - name: a restart is not an outage, but staying down is
    interval: 1m
    input_series:
      - {series: 'up{job="chasqui", instance="a"}', values: 1 0 1 1 0x5}
      - {series: 'chasqui_database_up{job="chasqui", instance="b"}', values: 1 1 1 1 0x5}
    alert_rule_test:
      - {alertname: ChasquiDown, eval_time: 1m}
      - alertname: ChasquiDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: chasqui, instance: a, severity: critical}
            exp_annotations: {summary: a does not answer.}
      - alertname: ChasquiDatabaseDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: chasqui, instance: b, severity: critical}
            exp_annotations: {summary: "b cannot read its database, so it answers 503."}

  - name: two nodes give one alert for each kind of problem, until it ends
    interval: 1m
    input_series:
      - {series: 'chasqui_problems{job="chasqui", environment="live", instance="a", kind="source_failing"}', values: 0x4 2x9 0x5}
      - {series: 'chasqui_problems{job="chasqui", environment="live", instance="b", kind="source_failing"}', values: 0x4 2x9 0x5}
      - {series: 'chasqui_problems{job="chasqui", environment="live", instance="a", kind="hold"}', values: 0x20}
    alert_rule_test:
      - {alertname: ChasquiProblems, eval_time: 4m}
      - alertname: ChasquiProblems
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: chasqui, kind: source_failing, severity: critical}
            exp_annotations: {summary: "Problems of the kind source_failing: 2. `chasqui status` has each with its remedy."}
      - {alertname: ChasquiProblems, eval_time: 15m}

  - name: most deliveries are late
    interval: 1m
    input_series:
      - {series: 'chasqui_delivery_latency_seconds_bucket{job="chasqui", environment="live", le="5"}', values: 0x30}
      - {series: 'chasqui_delivery_latency_seconds_bucket{job="chasqui", environment="live", le="40"}', values: 0+2x30}
      - {series: 'chasqui_delivery_latency_seconds_bucket{job="chasqui", environment="live", le="+Inf"}', values: 0+2x30}
    alert_rule_test:
      - alertname: ChasquiDeliverySlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: chasqui, severity: warning}
            exp_annotations: {summary: Most deliveries arrive more than 5 s after their event.}

  - name: the three rules for live fire under a target's own label environment
    interval: 1m
    input_series:
      - {series: 'chasqui_database_up{job="chasqui", instance="a"}', values: 1x60}
      - {series: 'chasqui_delivery_latency_seconds_bucket{environment="test", exported_environment="live", le="5"}', values: 0x60}
      - {series: 'chasqui_delivery_latency_seconds_bucket{environment="test", exported_environment="live", le="40"}', values: 0+2x60}
      - {series: 'chasqui_delivery_latency_seconds_bucket{environment="test", exported_environment="live", le="+Inf"}', values: 0+2x60}
      - {series: 'chasqui_problems{environment="test", exported_environment="live", kind="hold"}', values: 1x60}
      - {series: 'chasqui_reconciliation_age_seconds{environment="test", exported_environment="live"}', values: 9000x60}
    promql_expr_test:
      - {expr: 'count(count_over_time(ALERTS{alertstate="firing"}[1h]))', eval_time: 1h, exp_samples: [{labels: '{}', value: 3}]}

  - name: a target that is labelled live does not make the test environment wake anybody
    interval: 1m
    input_series:
      - {series: 'chasqui_database_up{job="chasqui", instance="a"}', values: 1x60}
      - {series: 'chasqui_problems{environment="live", exported_environment="test"}', values: 1x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 1h, exp_samples: []}

  - name: a node that is down has its own alert, and a job that has lost its targets has another
    interval: 1m
    input_series:
      - {series: 'up{job="chasqui", instance="a"}', values: 0x10 stale}
    alert_rule_test:
      - {alertname: ChasquiNotScraped, eval_time: 10m}
      - alertname: ChasquiNotScraped
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The job chasqui brings none of Chasqui's metrics, so alerts cannot fire. Check its targets."}

  - name: a catch-up does not finish
    interval: 1m
    input_series:
      - {series: 'chasqui_reconciliation_age_seconds{job="chasqui", environment="live"}', values: 0+60x45}
    alert_rule_test:
      - {alertname: ChasquiReconciliationBehind, eval_time: 25m}
      - alertname: ChasquiReconciliationBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: chasqui, severity: warning}
            exp_annotations: {summary: "A source has not caught up for 30 minutes, so a lost webhook would go unnoticed. Look at the sources' health."}

  - name: an idle Stripe source that rests 15 minutes, and once needs 5 more, wakes nobody
    interval: 1m
    input_series:
      - {series: 'chasqui_database_up{job="chasqui", instance="a"}', values: 1x60}
      - {series: 'chasqui_reconciliation_age_seconds{job="chasqui", environment="live"}', values: 0+60x15 0+60x20 0+60x15 0+60x15}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 1h, exp_samples: []}
