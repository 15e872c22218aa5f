# Alerts for tilegate. docs/guides/monitoring.md says what to do about each.
#
# Every replica reports the same quotas, which it reads from the store. So quotas are joined with
# `max`, and only counters with `sum`. If one Prometheus scrapes several deployments that have
# stores of their own, add the label that tells them apart to each `by`.
groups:
  - name: tilegate-quotas
    rules:
      - record: tenant:quota_consumed_fraction
        expr: max by (tenant, domain, quota) (spatial_quota_used / (spatial_quota_limit > 0))

      # Only of quotas for a day or longer: a shorter one is over before anyone reads a ticket.
      - record: tenant:quota_period_elapsed_fraction
        expr: |
          max by (tenant, domain, quota) (
            (time() - spatial_quota_period_start)
            / (spatial_quota_period_end - spatial_quota_period_start > 3600)
          )

      # Early in a period any use at all is far ahead of the clock, hence the floor of 5%.
      - alert: TenantQuotaBurnAhead
        expr: |
          (tenant:quota_consumed_fraction > 0.05) > 1.3 * tenant:quota_period_elapsed_fraction
        for: 1h
        labels:
          severity: ticket
        annotations:
          summary: >-
            {{ $labels.tenant }} has used {{ $value | humanizePercentage }} of its quota in
            {{ $labels.domain }}, and is on course to run out early.

      # Of quotas for a day or longer, like the rule above. The second alert replaces the first.
      - alert: TenantQuotaAt80Percent
        expr: (tenant:quota_consumed_fraction >= 0.8 < 0.999) and tenant:quota_period_elapsed_fraction
        labels:
          severity: ticket
        annotations:
          summary: >-
            {{ $labels.tenant }} has used {{ $value | humanizePercentage }} of its quota in
            {{ $labels.domain }}.

      # A quota that refuses stops just short of its limit, when the next price no longer fits.
      - alert: TenantQuotaUsedUp
        expr: (tenant:quota_consumed_fraction >= 0.999) and tenant:quota_period_elapsed_fraction
        labels:
          severity: ticket
        annotations:
          summary: "{{ $labels.tenant }} has used up its quota in {{ $labels.domain }}."

      - alert: TenantKeyExpiresSoon
        expr: min by (tenant, key) (tilegate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels:
          severity: ticket
        annotations:
          summary: >-
            {{ if $labels.key }}The key {{ $labels.key }}{{ else }}The access{{ end }} of
            {{ $labels.tenant }} expires in {{ $value | humanizeDuration }}.

  - name: tilegate-health
    rules:
      - alert: TilegateFailingOpen
        expr: sum by (domain) (rate(tilegate_degraded_decisions_total{mode="open"}[2m])) > 0
        for: 3m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.domain }} is served with no limits, for the store does not answer."

      - alert: TilegateFailingClosed
        expr: sum by (domain) (rate(tilegate_degraded_decisions_total{mode="closed"}[2m])) > 0
        for: 3m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.domain }} refuses requests with 503, for the store does not answer."

      - alert: TilegateStoreDown
        expr: min(tilegate_store_up) == 0
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: A server cannot read its store.

      # By the queue and not the slots, since reserved slots stay idle however many long jobs wait.
      - alert: TilegatePoolFull
        expr: max by (instance, pool) (tilegate_pool_queue_length) > 0
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: "Requests keep waiting for the pool {{ $labels.pool }} on {{ $labels.instance }}."

      - alert: TilegatePolicyRejected
        expr: min(tilegate_policy_last_reload_successful) == 0
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: The policy file has errors. The old policy stays, but a restart would fail.

      - alert: TilegateBillsInDoubt
        expr: |
          sum(increase(tilegate_journal_lost_units_total[15m]))
          + sum(increase(tilegate_store_unknown_units_total[15m])) > 0
        labels:
          severity: ticket
        annotations:
          summary: Some units were not billed, or may not have been. The servers' logs say why.

      - alert: TilegateAuditLoss
        expr: sum(increase(tilegate_audit_lost_total[15m])) > 0
        labels:
          severity: ticket
        annotations:
          summary: Refusals are missing from the audit trail.
