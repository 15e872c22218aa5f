# Scrapes the tile server: prometheus --config.file=examples/prometheus/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: tilegate
    static_configs:
      - targets: ["127.0.0.1:8080"]
