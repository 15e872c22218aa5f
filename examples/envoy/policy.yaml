# The API key of `demo` is its name, so this policy is for trying things out on your own machine.

cors: ["*"]
max_wait: 10s   # Keep Envoy's `timeout` above this.

quota_tier:
  - {name: Public, rate: 300, burst: 8000, overdraft: 12000, limit: 100_000, limit_unit: day}
  - {name: Pro, rate: 2000, burst: 20000, limit: 1_000_000, limit_unit: day}

anonymous: {quota_tier: Public}

security:
  - name: demo
    quota_tier: Pro
    api_key_sha256: [2a97516c354b68848cdbd8f54a226a0a55b21ed138e207ad6c5cbb9c00aa5aea]

domains:
  - name: map
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}{scale}.png"}
