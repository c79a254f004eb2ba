apiVersion: 1
providers:
  - { name: Ninefold, type: file, options: { path: /etc/grafana/dashboards } }
