# A tilegate policy: who may ask for how much. After each edit, run `tilegate check` on it.
#
# Amounts are cost units, not requests. With the `area` weights below:
#
#   a tile at zoom 18            1        a full-HD map, for each layer     32 to  2,025
#   a tile at zoom 12            8        an A3 print, for each layer      266 to 16,996
#   a tile at zoom 0 to 5       64        1,000 features                    10
#   a tile at @2x      4 times as much
#
# `tilegate price --policy FILE /tiles/12/2200/1343.png` shows what any request costs.

# A tier is an allowance, of which each caller on it gets the whole.
quota_tier:
  - name: Public
    description: Anyone without a key, counted by address
    rate: 1_000             # Units a second that flow back into the bucket.
    burst: 60_000           # The bucket's size. A 3D view asks for 100 tiles at once, or more.
    overdraft: 10_000       # A full bucket also lets one large print through.
    limit: 5_000_000        # The quota, which starts afresh with each...
    limit_unit: day         # ...second, minute, hour, day, week, month or year.

  - name: Standard
    description: Sites and apps with a key
    rate: 4_000
    burst: 120_000
    overdraft: 90_000
    limit: 100_000_000
    limit_unit: month

  - name: Premium
    description: Served past the monthly quota, with the overage counted
    rate: 10_000
    burst: 200_000
    overdraft: 500_000
    quotas:
      - {limit: 100_000_000, limit_unit: day}
      - {limit: 1_000_000_000, limit_unit: month, on_exceed: allow}

# A request that its bucket can pay for within this time is delayed, and not refused.
max_wait: 20s

# To share your renderer fairly when it is busy, give the number of its workers:
# pools: [{name: renderer, slots: 8}]
# pool: renderer

# Remove this to refuse callers who have no key.
anonymous: {quota_tier: Public}

# Your consumers. `tilegate key` makes a key to hand out, and the digest that goes here.
# A client sends its key in the `x-api-key` header, or as `?key=`.
security:
  - name: example
    quota_tier: Standard
    api_key_sha256: []

# Behind a load balancer or CDN, list its addresses, or all anonymous callers count as one.
trusted_proxies: []

# Days and months start at midnight here.
timezone: UTC

# Each domain has prices and counters of its own. A path that matches no channel gets a 404.
domains:
  - name: maps
    cost:
      zoom_weights: area    # `area` for vector data, `depth` for caches, `flat` for rasters.
      max_features: 10_000  # Set this to the most that your server returns for one query.
      # layers:
      #   roads: {factor: 2}
      #   elevation: {zoom_weights: flat, native_resolution: 30}   # Metres a pixel, for WCS.
      #   "*": {factor: 1}                                         # Every other layer.
    cors: ["*"]             # Lets a web map on another site read its balance and a refusal.
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}{scale}.{format}"}
      - {name: layer.tiles, url_path: "/tiles/{layers}/{z}/{x}/{y}{scale}.{format}"}
      - {name: ows, url_path: /ows, protocol: ows}                 # WMS, WMTS, WFS and WCS.
      - {name: ogcapi, url_path: "/ogcapi/**", protocol: ogcapi}
      - {name: health, url_path: /healthz, free: true, pool: none}
