# The tile server's demo. A tile costs from 64 units (zoom 0 to 5) down to 1 (zoom 18 and deeper).
# Each consumer's API key is its name, so this policy is for trying things out on your own machine.

cors: ["*"]

pools:
  - {name: renderer, slots: 4}      # The server gives this pool a slot for each of its --workers.

quota_tier:
  - name: Pro
    description: Room for any map
    rate: 2000
    burst: 20000
    limit: 1_000_000
    limit_unit: day
  - name: Basic
    description: A screenful at once, and then a slow refill
    max_wait: 0s          # Refused at once, where the other tiers would wait.
    rate: 64
    burst: 6400
    overdraft: 11000      # Lets a full bucket pay for an A3 print.
    limit: 200_000
    limit_unit: day
  - name: Trial
    description: Fast, but soon used up
    rate: 2000
    burst: 20000
    limit: 5000
    limit_unit: day
  - name: Bulk
    description: More than the server can draw
    rate: 1_000_000
    burst: 1_000_000
    limit: 1_000_000_000
    limit_unit: day
  - name: Public
    description: For each address without a key
    rate: 300
    burst: 8000
    overdraft: 12000
    limit: 100_000
    limit_unit: day

anonymous: {quota_tier: Public}

security:
  - name: demo-pro
    quota_tier: Pro
    api_key_sha256: [de4562274bd40421c1e8c1a589f4ec9f96c4c6e529fa843be4ef0d99d9256b7e]
  - name: demo-basic
    quota_tier: Basic
    api_key_sha256: [17890f0f781efc241b58ba77ff71f8bc236f8df65d35389351fafe8c5948a5d2]
  - name: demo-trial
    quota_tier: Trial
    api_key_sha256: [9f02c0b17b919e9aa5156e3c1e4ee999b91eb2634c41cbaab6aa597701d17a4f]
  - name: demo-crawler
    quota_tier: Bulk
    api_key_sha256: [fc61d2a58e8b9910234ad169232aa44ae49c8bd8f1ff1a904dd8eb3e567b6eb6]

domains:
  - name: map
    max_wait: 10s
    pool: renderer
    cost: {zoom_weights: area, max_features: 1}     # This server has no feature service.
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}{scale}.png"}
      - {name: wms, url_path: /wms, protocol: ows}
      # For the page's switch, which shows what happens without a pool. Leave it out of your own.
      - {name: unpooled, url_path: "/unpooled/tiles/{z}/{x}/{y}{scale}.png", pool: none}
