security:
  - name: acme
    id: id-17
    rate_limiting:
      max_tokens: 2000
      fill_interval: 316224000s
      quotas:
        - {limit: 1000, limit_unit: month}
        - {limit: 5000, limit_unit: year, scope: account}
  - name: "Zürich / Amt für {Geo}information: Vermessung und Karten"
    rate_limiting: {limit: 100, limit_unit: week}
anonymous: {limit: 10, limit_unit: day}
domains:
  - name: roads
    channels:
      - {name: roads, url_path: "/roads/{z}/{x}/{y}"}
  - name: imagery
    channels:
      - name: imagery
        url_path: "/imagery/{z}/{x}/{y}"
        rate_limiting: {limit: 10000, limit_unit: day}
