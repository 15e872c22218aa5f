# The API key of the consumer is "demo", so this policy is for trying things out on your own machine.

quota_tier:
  - {name: Pro, rate: 2000, burst: 60_000, limit: 10_000_000, limit_unit: month}
  - {name: Public, rate: 300, burst: 20_000, limit: 100_000, limit_unit: day}

anonymous: {quota_tier: Public}

security:
  - name: demo
    quota_tier: Pro
    api_key_sha256: [2a97516c354b68848cdbd8f54a226a0a55b21ed138e207ad6c5cbb9c00aa5aea]

pools:
  - {name: renderer, slots: 3}    # The other processes hold the requests that wait.

domains:
  - name: world
    max_wait: 20s
    pool: renderer
    cost: {zoom_weights: area}    # The mapfile adds its layers.
    channels:
      - {name: ows, url_path: "/ows/**", protocol: ows}
      - {name: keyed, url_path: "/k/{key}/ows/**", protocol: ows}
