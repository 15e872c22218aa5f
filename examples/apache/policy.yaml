# A tile costs from 64 units (zoom 0 to 5) down to 1 (zoom 18 and deeper), and 1 from Apache's cache.
# The API key of the consumer is "demo", so this policy is for trying things out on your own machine.

quota_tier:
  - {name: Pro, rate: 2000, burst: 20000, limit: 1_000_000, limit_unit: month}
  - {name: Public, rate: 300, burst: 8000, limit: 100_000, limit_unit: day}

# A request waits for its bucket instead of being refused, and 4 requests are rendered at a time.
max_wait: 20s
pools: [{name: renderer, slots: 4}]

anonymous: {quota_tier: Public}

security:
  - name: demo
    quota_tier: Pro
    api_key_sha256: [2a97516c354b68848cdbd8f54a226a0a55b21ed138e207ad6c5cbb9c00aa5aea]

domains:
  - name: map
    pool: renderer
    cost: {zoom_weights: area, cache_hit: 1}
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}
