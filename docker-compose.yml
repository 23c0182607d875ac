# Put EARMARK_TOKEN and POSTGRES_PASSWORD in .env first: docs/install.md shows how.
name: earmark

x-settings: &settings
  EARMARK_DATABASE_URL: postgresql://earmark@postgres/earmark
  EARMARK_BROKER_URL: redis://redis:6379/0
  # Apart from the URL, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, as docs/install.md shows}

x-earmark: &earmark
  build: .
  init: true
  restart: unless-stopped
  environment: *settings
  volumes:
    - data:/data
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-often: &often
  interval: 5s
  timeout: 5s
  retries: 24

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, --max_connections=500]
    shm_size: 256mb
    environment:
      POSTGRES_USER: earmark
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *often
      # Over TCP, which the image's temporary first-run server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=earmark]

  # It only wakes the workers, so it keeps nothing. Only these services can reach it.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, ping]

  migrate:
    <<: *earmark
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *earmark
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      EARMARK_TOKEN: ${EARMARK_TOKEN:?set it in .env, as docs/install.md shows}
    ports:
      - ${EARMARK_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *often
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8000/healthz")

  worker:
    <<: *earmark
    command: [worker]

  scheduler:
    <<: *earmark
    command: [scheduler]

  # docker compose --profile gpu up
  gpu-worker:
    <<: *earmark
    profiles: [gpu]
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple
    command: [worker, --device, cuda]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

volumes:
  data:
  postgres:
