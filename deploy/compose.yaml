# PostgreSQL, Temporal and three workers on one machine. docs/fleet.md says how to start them.
name: looprun

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: looprun
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["journal:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that first makes the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=looprun]
      interval: 2s
      retries: 30

  # The development server, which has no authentication. So its ports stay on loopback.
  temporal:
    image: temporalio/temporal:1.9.1
    restart: unless-stopped
    command: [server, start-dev, --ip=0.0.0.0, --db-filename=/home/temporal/temporal.db]
    ports: ["127.0.0.1:7233:7233", "127.0.0.1:8233:8233"]
    volumes: ["temporal:/home/temporal"]
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace=default]
      interval: 2s
      retries: 30

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [worker, --jobs=4]
    restart: unless-stopped
    user: ${WORK_USER:-1000:1000}
    stop_grace_period: 60s
    deploy:
      replicas: 3
    depends_on:
      postgres: {condition: service_healthy}
      temporal: {condition: service_healthy}
    environment:
      LOOPRUN_DATABASE_URL: postgresql://looprun:${POSTGRES_PASSWORD}@postgres:5432/looprun
      TEMPORAL_ADDRESS: temporal:7233
    env_file:
      - {path: workers.env, required: false}
    volumes:
      # A run names its spec and its workspace by their paths on the machine that submitted it.
      - type: bind
        source: ${WORK:?name the folder that holds your specs and workspaces}
        target: ${WORK}

volumes:
  journal:
  temporal:
