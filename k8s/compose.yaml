# One node with no accounts or TLS, for a laptop or an application's tests:
#   docker compose -f k8s/compose.yaml up --wait
services:
  quoit:
    image: quoit:0.1.0
    build:
      context: ..
      dockerfile: k8s/Dockerfile
    environment:
      QUOIT_INSECURE: "true"
      # For the Rust driver on the host. Remove it if that driver runs in another container.
      QUOIT_ADVERTISE: 127.0.0.1
      QUOIT_MEMORY: 512MiB
      QUOIT_NODE_NAME: quoit
      QUOIT_INIT: /init.cql
    ports:
      - 127.0.0.1:9042:9042
      - 127.0.0.1:9080:9080
    configs:
      - init.cql
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    healthcheck:
      test: [CMD, /quoit, health]
      interval: 1s
      start_period: 1m

configs:
  init.cql:
    file: init.cql

volumes:
  data:
