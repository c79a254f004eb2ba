# The sample shop on PostgreSQL, watched by Prometheus and Grafana. `docker compose logs ninefold` shows its keys.
# For your own agents, remove `command`, mount your configuration and set NINEFOLD_CONFIG.
services:
  ninefold:
    build: .
    command: ["ninefold", "demo", "--host", "0.0.0.0"]
    environment:
      NINEFOLD_DATABASE_URL: postgresql://ninefold@postgres/ninefold
      PGPASSWORD: ${POSTGRES_PASSWORD:-only-for-the-demo}
      NINEFOLD_ADMIN_KEY: ${NINEFOLD_ADMIN_KEY:-}
      NINEFOLD_TOKEN_SECRET: ${NINEFOLD_TOKEN_SECRET:-}
      MISTRAL_API_KEY: ${MISTRAL_API_KEY:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["shop:/data"]
    stop_grace_period: 2m # writes under way finish first
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: ninefold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-only-for-the-demo}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "ninefold"]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v2.53.0
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:11.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ninefold.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  shop:
  postgres:
