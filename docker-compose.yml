# Set PHOTOS, SCENESEEK_API_KEY and POSTGRES_PASSWORD in .env. docs/deployment.md has the commands.

x-photos: &photos
  type: bind
  source: ${PHOTOS:?set PHOTOS to the folder of photos}
  target: /photos
  read_only: true
  bind: {create_host_path: false}

x-app: &app
  command: [sceneseek, serve, /photos, --host, 0.0.0.0, --json-logs]
  environment:
    SCENESEEK_API_KEY: ${SCENESEEK_API_KEY:?set SCENESEEK_API_KEY to a long random secret}
    SCENESEEK_READ_KEY: ${SCENESEEK_READ_KEY:-}
    SCENESEEK_DASK_SCHEDULER: ${SCENESEEK_DASK_SCHEDULER:-}
    SCENESEEK_DATABASE_URL: postgresql://sceneseek@postgres/sceneseek
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a long random secret}
  volumes: [*photos, "home:/data", "store:/store"]
  ports: ["${PORT:-8000}:8000"]
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 30s
  init: true

x-dask: &dask
  build: {context: ., target: cpu}
  profiles: [dask]
  healthcheck: {disable: true}
  restart: unless-stopped
  init: true

services:
  app:
    <<: *app
    build: {context: ., target: cpu}

  # In place of `app`: docker compose up app-gpu
  # It needs NVIDIA's Container Toolkit, and driver 580 or later.
  app-gpu:
    <<: *app
    build: {context: ., target: gpu}
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: sceneseek
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sceneseek]
      interval: 5s
    restart: unless-stopped

  scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]

  worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "2", --no-dashboard]
    volumes: [*photos]
    depends_on: [scheduler]
    deploy: {replicas: 2}

volumes:
  home:
  store:
  database:
