# Kafka, two workers, the gateway and the nightly update on one machine, reachable from that machine only.
name: rinkcast

x-rinkcast: &rinkcast
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    target: cpu
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      retries: 8

  worker:
    <<: *rinkcast
    command: [worker]
    environment:
      RINKCAST_BROKERS: kafka:19092
      RINKCAST_HTTP_HOST: 0.0.0.0
      RINKCAST_HTTP_PORT: 9100
    deploy:
      replicas: 2
    stop_grace_period: 20s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:9100/readyz")
      interval: 10s
      start_period: 30s

  gateway:
    <<: *rinkcast
    command: [gateway]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      RINKCAST_BROKERS: kafka:19092
      RINKCAST_HOST: 0.0.0.0
      RINKCAST_PORT: 8080
      RINKCAST_TOKEN: # passed on from the shell, if it is set there
      RINKCAST_CONTROL_TOKEN: # the same; the desk's controls need it

  trainer:
    <<: *rinkcast
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: train
    command: [update]
    volumes: ["trainer:/srv/rinkcast"]
    environment:
      RINKCAST_BROKERS: kafka:19092
      RINKCAST_DIR: /srv/rinkcast
      RINKCAST_AT: "10:00" # UTC, when the last game on the west coast is long over
      RINKCAST_DOWNLOAD: # true in the shell takes the league's games, and not the feeds'
      XDG_CACHE_HOME: /tmp/cache
      MPLCONFIGDIR: /tmp/matplotlib

volumes:
  kafka:
  trainer:
