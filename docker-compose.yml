# Put POSTGRES_PASSWORD in a file .env beside this one. See docs/server.md.
name: celltally

x-celltally: &celltally
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - data:/data
    - backups:/backups
    - cache:/home/celltally/.cache # compiled loops and the pretrained weights
    - ${CELLTALLY_IMAGES:-no-images}:/images:ro

x-settings: &settings
  CELLTALLY_DATA: /data
  CELLTALLY_DATABASE_URL: postgresql://celltally@database:5432/celltally
  # Outside the URL, where some of its characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database, and put it in .env}
  CELLTALLY_ADDRESS: ${CELLTALLY_ADDRESS:-http://localhost:${CELLTALLY_PORT:-8000}}
  CELLTALLY_ALLOWED_HOSTS: ${CELLTALLY_ALLOWED_HOSTS:-}
  CELLTALLY_TRUSTED_PROXIES: ${CELLTALLY_TRUSTED_PROXIES:-}
  CELLTALLY_IMPORT_ROOTS: ${CELLTALLY_IMAGES:+/images}
  CELLTALLY_PRETRAINED: ${CELLTALLY_PRETRAINED:-}
  CELLTALLY_WORKERS: ${CELLTALLY_WORKERS:-}

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 2m
  start_interval: 2s

x-fetch: &fetch import sys, urllib.request as web; web.build_opener(web.ProxyHandler({})).open(sys.argv[1])

services:
  database:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: celltally
      POSTGRES_DB: celltally
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database, and put it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, celltally]

  web:
    <<: *celltally
    command: [celltally, serve, --host, 0.0.0.0, --port, "8000", --no-browser, --no-jobs]
    environment: *settings
    ports:
      - ${CELLTALLY_LISTEN:-127.0.0.1}:${CELLTALLY_PORT:-8000}:8000
    depends_on:
      database: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, *fetch, "http://127.0.0.1:8000/api/v1/health"]

  worker:
    <<: *celltally
    command: [celltally, worker]
    environment:
      <<: *settings
      CELLTALLY_DASK_SCHEDULER: ${CELLTALLY_DASK_SCHEDULER:-}
    networks: [default, cluster]
    depends_on:
      database: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, celltally, health]

  # Whoever reaches a Dask port can run code there. So none is published, and these two have a
  # network of their own and no database password.
  scheduler:
    <<: *celltally
    profiles: [cluster]
    command:
      [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    volumes: []
    networks: [cluster]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, *fetch, "http://127.0.0.1:8787/health"]

  dask-worker:
    <<: *celltally
    profiles: [cluster]
    command:
      [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0", --no-nanny, --no-dashboard, --dashboard-address, "127.0.0.1:8790"]
    volumes:
      - data:/data
      - cache:/home/celltally/.cache
      - ${CELLTALLY_IMAGES:-no-images}:/images:ro
    networks: [cluster]
    deploy:
      replicas: ${CELLTALLY_DASK_WORKERS:-4}
    depends_on:
      scheduler: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, *fetch, "http://127.0.0.1:8790/health"]

networks:
  cluster:

volumes:
  data:
  database:
  backups:
  cache:
  no-images:
