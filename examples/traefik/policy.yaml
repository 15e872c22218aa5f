trusted_proxies: [127.0.0.1]   # The gateway. Calls from any other address are refused.
max_wait: 10s
cors: ["*"]

quota_tier:
  - {name: Public, rate: 300, burst: 8000, overdraft: 12000, limit: 100_000, limit_unit: day}

anonymous: {quota_tier: Public}

domains:
  - name: map
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}{scale}.png"}
