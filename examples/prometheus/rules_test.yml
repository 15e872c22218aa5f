# promtool test rules rules_test.yml
#
# Every period starts at time 0. An entry without `exp_alerts` expects none.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a burn makes one ticket after an hour, however many replicas report it
    interval: 1m
    input_series:
      - series: spatial_quota_used{tenant="acme", domain="map", instance="a"}
        values: 20000x300
      - series: spatial_quota_limit{tenant="acme", domain="map", instance="a"}
        values: 100000x300
      - series: spatial_quota_period_start{tenant="acme", domain="map", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="acme", domain="map", instance="a"}
        values: 2592000x300
      - series: spatial_quota_used{tenant="acme", domain="map", instance="b"}
        values: 20000x300
      - series: spatial_quota_limit{tenant="acme", domain="map", instance="b"}
        values: 100000x300
      - series: spatial_quota_period_start{tenant="acme", domain="map", instance="b"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="acme", domain="map", instance="b"}
        values: 2592000x300
    promql_expr_test:
      - expr: tenant:quota_consumed_fraction
        eval_time: 10m
        exp_samples:
          - {labels: 'tenant:quota_consumed_fraction{tenant="acme", domain="map"}', value: 0.2}
    alert_rule_test:
      - {eval_time: 59m, alertname: TenantQuotaBurnAhead}
      - eval_time: 61m
        alertname: TenantQuotaBurnAhead
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: acme, domain: map}
            exp_annotations:
              summary: acme has used 20% of its quota in map, and is on course to run out early.

  - name: a trickle at four times the pace is quiet in a month's first hours
    interval: 1m
    input_series:
      - series: spatial_quota_used{tenant="acme", domain="map", instance="a"}
        values: 100+10x300
      - series: spatial_quota_limit{tenant="acme", domain="map", instance="a"}
        values: 100000x300
      - series: spatial_quota_period_start{tenant="acme", domain="map", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="acme", domain="map", instance="a"}
        values: 2592000x300
    alert_rule_test:
      - {eval_time: 2h, alertname: TenantQuotaBurnAhead}
      - {eval_time: 5h, alertname: TenantQuotaBurnAhead}

  - name: of a daily quota, 1.25 times the pace is quiet and 1.35 times is not
    interval: 1m
    input_series:
      - series: spatial_quota_used{tenant="calm", domain="map", quota="day", instance="a"}
        values: 0+125x300
      - series: spatial_quota_limit{tenant="calm", domain="map", quota="day", instance="a"}
        values: 144000x300
      - series: spatial_quota_period_start{tenant="calm", domain="map", quota="day", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="calm", domain="map", quota="day", instance="a"}
        values: 86400x300
      - series: spatial_quota_used{tenant="eager", domain="map", quota="day", instance="a"}
        values: 0+135x300
      - series: spatial_quota_limit{tenant="eager", domain="map", quota="day", instance="a"}
        values: 144000x300
      - series: spatial_quota_period_start{tenant="eager", domain="map", quota="day", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="eager", domain="map", quota="day", instance="a"}
        values: 86400x300
    alert_rule_test:
      - eval_time: 4h
        alertname: TenantQuotaBurnAhead
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: eager, domain: map, quota: day}
            exp_annotations:
              summary: eager has used 22.5% of its quota in map, and is on course to run out early.

  - name: a burst that the clock catches up with within the hour is quiet
    interval: 1m
    input_series:
      - series: spatial_quota_used{tenant="acme", domain="map", instance="a"}
        values: 5100x300
      - series: spatial_quota_limit{tenant="acme", domain="map", instance="a"}
        values: 100000x300
      - series: spatial_quota_period_start{tenant="acme", domain="map", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="acme", domain="map", instance="a"}
        values: 86400x300
    alert_rule_test:
      - {eval_time: 61m, alertname: TenantQuotaBurnAhead}
      - {eval_time: 3h, alertname: TenantQuotaBurnAhead}

  - name: a suspended tenant is quiet
    interval: 1m
    input_series:
      - series: spatial_quota_used{tenant="acme", domain="map", instance="a"}
        values: 500x300
      - series: spatial_quota_limit{tenant="acme", domain="map", instance="a"}
        values: 0x300
      - series: spatial_quota_period_start{tenant="acme", domain="map", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="acme", domain="map", instance="a"}
        values: 2592000x300
    alert_rule_test:
      - {eval_time: 2h, alertname: TenantQuotaBurnAhead}

  - name: an hourly quota is quiet
    interval: 1m
    input_series:
      - series: spatial_quota_used{tenant="acme", domain="map", instance="a"}
        values: 900000x300
      - series: spatial_quota_limit{tenant="acme", domain="map", instance="a"}
        values: 100000x300
      - series: spatial_quota_period_start{tenant="acme", domain="map", instance="a"}
        values: 0x300
      - series: spatial_quota_period_end{tenant="acme", domain="map", instance="a"}
        values: 3600x300
    alert_rule_test:
      - {eval_time: 2h, alertname: TenantQuotaBurnAhead}

  - name: a lasting outage pages once for each domain, and a blip does not
    interval: 1m
    input_series:
      - series: tilegate_degraded_decisions_total{domain="map", mode="open", instance="a"}
        values: 0x10 100+100x9 1000x20
      - series: tilegate_degraded_decisions_total{domain="map", mode="open", instance="b"}
        values: 0x10 100+100x9 1000x20
      - series: tilegate_degraded_decisions_total{domain="blip", mode="open", instance="a"}
        values: 0x10 50x30
      - series: tilegate_degraded_decisions_total{domain="edits", mode="closed", instance="a"}
        values: 0x10 100+100x9 1000x20
    alert_rule_test:
      - {eval_time: 10m, alertname: TilegateFailingOpen}
      - {eval_time: 13m, alertname: TilegateFailingOpen}
      - {eval_time: 25m, alertname: TilegateFailingOpen}
      - eval_time: 15m
        alertname: TilegateFailingOpen
        exp_alerts:
          - exp_labels: {severity: page, domain: map}
            exp_annotations:
              summary: map is served with no limits, for the store does not answer.
      - eval_time: 15m
        alertname: TilegateFailingClosed
        exp_alerts:
          - exp_labels: {severity: page, domain: edits}
            exp_annotations:
              summary: edits refuses requests with 503, for the store does not answer.

  - name: one server's trouble makes a ticket
    interval: 1m
    input_series:
      - series: tilegate_store_up{instance="a"}
        values: 1x30
      - series: tilegate_store_up{instance="b"}
        values: 1x10 0x20
      - series: tilegate_policy_last_reload_successful{instance="a"}
        values: 1x10 0x20
      - series: tilegate_audit_lost_total{instance="a"}
        values: 0x10 7x20
      - series: tilegate_journal_lost_units_total{instance="a"}
        values: 0x30
      - series: tilegate_store_unknown_units_total{instance="a"}
        values: 0x10 64x20
    alert_rule_test:
      - {eval_time: 12m, alertname: TilegateStoreDown}
      - {eval_time: 12m, alertname: TilegatePolicyRejected}
      - {eval_time: 10m, alertname: TilegateAuditLoss}
      - {eval_time: 10m, alertname: TilegateBillsInDoubt}
      - eval_time: 20m
        alertname: TilegateBillsInDoubt
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Some units were not billed, or may not have been. The servers' logs say why.
      - eval_time: 20m
        alertname: TilegateStoreDown
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A server cannot read its store.
      - eval_time: 20m
        alertname: TilegatePolicyRejected
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: The policy file has errors. The old policy stays, but a restart would fail.
      - eval_time: 20m
        alertname: TilegateAuditLoss
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Refusals are missing from the audit trail.

  - name: a pool that stays full makes a ticket, and one that empties now and then does not
    interval: 1m
    input_series:
      - series: tilegate_pool_queue_length{pool="renderer", instance="a"}
        values: 30x30
      - series: tilegate_pool_queue_length{pool="renderer", instance="b"}
        values: 30x9 0 30x9 0 30x9
    alert_rule_test:
      - {alertname: TilegatePoolFull, eval_time: 14m}
      - alertname: TilegatePoolFull
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: ticket, pool: renderer, instance: a}
            exp_annotations: {summary: Requests keep waiting for the pool renderer on a.}

  - name: a month's quota makes a ticket at 80% and another when it is used up, and an hour's none
    interval: 1m
    input_series:
      - {series: 'spatial_quota_used{tenant="acme", domain="map"}', values: 79999 80000 99960 0}
      - {series: 'spatial_quota_limit{tenant="acme", domain="map"}', values: 100000x9}
      - {series: 'spatial_quota_period_start{tenant="acme", domain="map"}', values: 0x9}
      - {series: 'spatial_quota_period_end{tenant="acme", domain="map"}', values: 2592000x9}
      - {series: 'spatial_quota_used{tenant="hourly", domain="map"}', values: 79999 80000 99960 0}
      - {series: 'spatial_quota_limit{tenant="hourly", domain="map"}', values: 100000x9}
      - {series: 'spatial_quota_period_start{tenant="hourly", domain="map"}', values: 0x9}
      - {series: 'spatial_quota_period_end{tenant="hourly", domain="map"}', values: 3600x9}
    alert_rule_test:
      - {eval_time: 0m, alertname: TenantQuotaAt80Percent}
      - eval_time: 1m
        alertname: TenantQuotaAt80Percent
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: acme, domain: map}
            exp_annotations: {summary: acme has used 80% of its quota in map.}
      - {eval_time: 1m, alertname: TenantQuotaUsedUp}
      - {eval_time: 2m, alertname: TenantQuotaAt80Percent}
      - eval_time: 2m
        alertname: TenantQuotaUsedUp
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: acme, domain: map}
            exp_annotations: {summary: acme has used up its quota in map.}
      - {eval_time: 3m, alertname: TenantQuotaUsedUp}

  - name: a key and a tenant each make a ticket two weeks before they expire
    interval: 1m
    input_series:
      - series: tilegate_expiry_timestamp_seconds{tenant="acme", key="website"}
        values: 1209660x9
      - series: tilegate_expiry_timestamp_seconds{tenant="trial", key=""}
        values: 1209660x9
    alert_rule_test:
      - {eval_time: 1m, alertname: TenantKeyExpiresSoon}
      - eval_time: 2m
        alertname: TenantKeyExpiresSoon
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: acme, key: website}
            exp_annotations: {summary: The key website of acme expires in 13d 23h 59m 0s.}
          - exp_labels: {severity: ticket, tenant: trial}
            exp_annotations: {summary: The access of trial expires in 13d 23h 59m 0s.}
