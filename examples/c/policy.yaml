# For trying things out on your own machine: any address gets 25 tiles of zoom 3 at once.
anonymous: {rate: 64, burst: 1600, limit: 100_000, limit_unit: day}

domains:
  - name: map
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.svg"}
