# The gateway with PostgreSQL, a team's OPA and Prometheus. See docs/deploying.md.
name: tiergate

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  tiergate:
    <<: *confined
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    init: true
    environment:
      TIERGATE_CONFIG: /etc/tiergate/tiergate.yaml
      DATABASE_PASSWORD: &password ${DATABASE_PASSWORD:?set it in .env, to letters and digits}
    volumes:
      - data:/data
      # The folder, since a mounted file would not show an editor's replacement of it.
      - ./config:/etc/tiergate:ro
    tmpfs: [/tmp]
    ports: ["127.0.0.1:8470:8470"]
    networks: [default, private]
    ulimits: {nofile: 65536}
    # Longer than limits.drain, with time to record what it cut short.
    stop_grace_period: 45s
    depends_on:
      postgres: {condition: service_healthy}
      opa: {condition: service_started}

  postgres:
    <<: *confined
    image: postgres:17
    user: postgres
    environment: {POSTGRES_USER: tiergate, POSTGRES_PASSWORD: *password}
    volumes: ["database:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    networks: [private]
    healthcheck:
      # Over TCP, which the server that sets up a new database does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tiergate]
      interval: 2s
      retries: 30

  # Whoever reaches its port can replace the rules, so it is on the private network alone.
  opa:
    <<: *confined
    image: openpolicyagent/opa:1.17.0
    command: [run, --server, "--addr=:8181", --log-level=error, --skip-version-check, --watch, /policy]
    volumes: ["./policy:/policy:ro"]
    networks: [private]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/prometheus]
    volumes: ["../prometheus:/etc/prometheus:ro", "metrics:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

networks:
  private: {internal: true}

volumes:
  data:
  database:
  metrics:
