# Chasqui on PostgreSQL, built from a checkout. docs/operator/deploying.md says how far this file has been tried.
#
#   cd deploy
#   (umask 077; printf 'CHASQUI_MASTER_KEY=%s\nPOSTGRES_PASSWORD=%s\n' "$(openssl rand -base64 32)" "$(openssl rand -hex 16)" > .env)
#   docker compose up -d
#   docker compose exec chasqui chasqui keys create --env live
#
# Back .env up: the secrets in the database cannot be read without the master key.
name: chasqui

services:
  chasqui:
    build: ..
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      CHASQUI_DB: postgres://chasqui@postgres:5432/chasqui?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      CHASQUI_MASTER_KEY: ${CHASQUI_MASTER_KEY:?set it in deploy/.env, from openssl rand -base64 32}
      CHASQUI_PREVIOUS_MASTER_KEY: ${CHASQUI_PREVIOUS_MASTER_KEY:-} # while you change the master key
      CHASQUI_PUBLIC_URL: ${CHASQUI_PUBLIC_URL:-}
      CHASQUI_ALERT_URL: ${CHASQUI_ALERT_URL:-}
      CHASQUI_HEARTBEAT_URL: ${CHASQUI_HEARTBEAT_URL:-}
      CHASQUI_ALLOW_NETWORK: ${CHASQUI_ALLOW_NETWORK:-}
      CHASQUI_DRAIN: ${CHASQUI_DRAIN:-0s} # for a proxy that routes by /readyz
      CHASQUI_METRICS_LISTEN: ":9787" # for a Prometheus on this network; it is not published
    ports:
      - "127.0.0.1:8787:8787" # for a proxy that ends TLS
    # Requests get 15 s to finish, and an attempt can take 60 s. Add CHASQUI_DRAIN to this if you set it.
    stop_grace_period: 90s
    read_only: true
    tmpfs: [/tmp] # for `chasqui demo`; the server writes no file
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: chasqui
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that initializes the database answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chasqui]
      interval: 2s
      retries: 30

volumes:
  postgres:
