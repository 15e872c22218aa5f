# For trying things out on your own machine: any address gets 25 tiles of zoom 3 at once, and then
# one a second. A request waits up to two seconds for its turn, and four are drawn at a time.
anonymous: {rate: 64, burst: 1600, limit: 100_000, limit_unit: day}

pools:
  - {name: renderer, slots: 4}

domains:
  - name: map
    max_wait: 2s
    pool: renderer
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.svg"}
