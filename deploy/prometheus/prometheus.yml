global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  # List every replica: each counts only its own runs.
  - job_name: ninefold
    static_configs:
      - targets: ["ninefold:8000"]
